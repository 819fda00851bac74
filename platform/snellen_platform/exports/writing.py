"""From a challenge to its export."""

import json
import zipfile
from pathlib import Path
from typing import Any

from django.db import models
from django.urls import reverse

from snellen_evaluator.progress import Track, untracked
from snellen_platform.accounts.models import User
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Challenge
from snellen_platform.exports import tables
from snellen_platform.exports.archive import FORMAT, MANIFEST, Manifest, blob_name, rows_name
from snellen_platform.exports.models import Export
from snellen_platform.work import blobs, chores
from snellen_platform.work.models import Chore
from snellen_platform.work.snapshots import one_moment


def start_export(viewer: Viewer) -> Chore:
    """When the chore is done, `challenge.export` is the new file."""
    viewer.require_organiser()
    assert viewer.user
    challenge, user = viewer.challenge, viewer.user
    title = f"Exporting {challenge}"
    return chores.start(title, store_export, owner=user, pk=challenge.pk, user=user.pk)


def store_export(pk: int, user: int) -> str:
    challenge = Challenge.objects.get(pk=pk)
    with blobs.scratch() as scratch:
        path = scratch / "export.zip"
        write_export(challenge, path, user=User.objects.get(pk=user), track=chores.track)
        size, digest = path.stat().st_size, blobs.put(path)
    Export.objects.update_or_create(challenge=challenge, defaults={"file": digest, "size": size})
    return reverse("export", args=[challenge.slug])


def write_export(
    challenge: Challenge, path: Path, *, user: User | None = None, track: Track = untracked
) -> None:
    named: set[str] = set()
    with blobs.scratch() as scratch, zipfile.ZipFile(path, "w") as archive:
        with one_moment():
            for model in tables.carried():
                _write_rows(model, challenge, scratch / model._meta.label_lower, named)
        hashes = {}
        for file in sorted(scratch.iterdir()):
            hashes[file.name] = blobs.digest_of(file)
            archive.write(file, rows_name(file.name), zipfile.ZIP_DEFLATED)
        archive.writestr(MANIFEST, Manifest(format=FORMAT, tables=hashes).model_dump_json(indent=1))
        for digest in track(sorted(named), "Packing files", len(named)):
            with (
                blobs.open_blob(digest) as source,
                archive.open(blob_name(digest), "w", force_zip64=True) as target,
            ):
                blobs.copy(digest, source, target)
    Viewer(challenge, user).record("Exported the whole challenge.")


def _write_rows(model: tables.Model, challenge: Challenge, path: Path, named: set[str]) -> None:
    fields = tables.fields(model)
    stored = [field.name for field in fields if isinstance(field, blobs.BlobField)]
    with path.open("w") as file:
        for row in tables.rows(model, challenge).iterator(chunk_size=100):
            values = {field.name: _plain(field, row) for field in fields}
            named.update(filter(None, (values[name] for name in stored)))
            print(json.dumps([str(row.pk), values]), file=file)


def _plain(field: tables.Field, row: models.Model) -> Any:
    value = field.value_from_object(row)
    if value is not None and field.is_relation:
        return str(value)
    if isinstance(field, models.JSONField) or isinstance(value, int | float | str | None):
        return value
    return field.value_to_string(row)
