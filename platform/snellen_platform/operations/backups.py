"""A backup is the same on SQLite and PostgreSQL, on a disk and on S3, so it also moves a site.

Its folder has a sub-folder of rows for each time that it was made, and `blobs`, which they share.
"""

import gzip
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import serializers
from django.core.management import CommandError, call_command
from django.core.serializers.base import DeserializationError
from django.core.serializers.json import DjangoJSONEncoder
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from django.utils import timezone
from pydantic import BaseModel, ValidationError

from snellen_evaluator.errors import InputError, count, some
from snellen_evaluator.progress import Track, untracked
from snellen_platform import home
from snellen_platform.operations.agreement import key_fingerprint
from snellen_platform.operations.collection import COLLECTION, awaited
from snellen_platform.work import blobs
from snellen_platform.work.locks import lock
from snellen_platform.work.snapshots import one_moment
from snellen_platform.work.storage import sync

ROWS, MANIFEST = "rows.jsonl.gz", "manifest.json"
# These describe an installation rather than its challenges, and a restored one makes its own.
LEFT_OUT = {"auth", "contenttypes", "sessions", "operations", "work.Worker", "work.Installation"}
# Their bytes are on one web machine, and not among the stored files.
LEFT_OUT |= {"uploads.Upload"}


class Manifest(BaseModel):
    release: str
    migrations: set[str]
    rows: int
    rows_digest: str
    blobs: list[str]
    # Named by a row, but missing or damaged when the backup was made.
    lost: list[str]
    key_fingerprint: str
    # Only a key that Snellen generated. One from the environment is its owner's to keep.
    key: str


class _Encoder(DjangoJSONEncoder):
    def default(self, o: Any) -> Any:
        # Django's own drops the microseconds, which order submissions.
        return o.isoformat() if isinstance(o, datetime) else super().default(o)


def _models() -> list[type[Model]]:
    return [m for m in apps.get_models() if not {m._meta.app_label, m._meta.label} & LEFT_OUT]


def _migrations() -> set[str]:
    return {".".join(key) for key in MigrationRecorder(connection).applied_migrations()}


def back_up(folder: Path, track: Track = untracked) -> tuple[Path, Manifest]:
    """While the site runs. Files that the folder already has are not copied again."""
    if any(folder.glob("*")) and not (folder / "blobs").is_dir():
        raise InputError(f"{folder} holds other files. Name an empty folder, or an earlier backup.")
    (folder / "blobs").mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)  # It holds the labels.
    with (
        lock(COLLECTION, shared=True),
        tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as partial,
    ):
        (made := Path(partial, "backup")).mkdir()
        done = folder / f"{timezone.now():%Y%m%d-%H%M%S-%f}"
        with one_moment():
            rows, named, wanted = _dump(made / ROWS), blobs.named(), awaited()
        every = sorted(named | wanted)
        copied = [d for d in track(every, "Copying files", len(every)) if _copy_out(d, folder)]
        manifest = Manifest(
            release=blobs.RELEASE,
            migrations=_migrations(),
            rows=rows,
            rows_digest=blobs.digest_of(made / ROWS),
            blobs=copied,
            lost=sorted(named - set(copied)),
            key_fingerprint=key_fingerprint(),
            key=settings.SECRET_KEY if settings.SNELLEN_KEY_IS_GENERATED else "",
        )
        (made / MANIFEST).write_text(manifest.model_dump_json(indent=1))
        for path in (*made.iterdir(), made, *folder.glob("blobs/*"), folder / "blobs"):
            sync(path)
        made.rename(done)
        sync(folder)
    return done, manifest


def _dump(path: Path) -> int:
    with gzip.open(path, "wt", 3, encoding="utf-8") as file:
        for model in _models():
            rows = model._base_manager.order_by("pk").iterator(100)
            serializers.serialize("jsonl", rows, stream=file, cls=_Encoder)
    return sum(model._base_manager.count() for model in _models())


def _copy_out(digest: str, folder: Path) -> bool:
    path = folder / blobs.name_of(digest)
    path.parent.mkdir(exist_ok=True)
    try:
        if not path.exists():
            blobs.fetch(digest, path)
    except (FileNotFoundError, blobs.Damaged):
        return False
    return True


def restore(place: Path, track: Track = untracked) -> tuple[Path, Manifest]:
    """Into an empty installation, from one backup or from the newest in a folder."""
    found = [*place.glob(MANIFEST), *place.glob(f"*/{MANIFEST}")]
    if not found:
        raise InputError(f"{place} holds no backup. Name the folder that `snellen backup` wrote.")
    backup = max(found).resolve().parent
    manifest = _read(backup)
    _require_empty()
    for digest in track(manifest.blobs, "Copying files", len(manifest.blobs)):
        _copy_in(digest, backup.parent)
    try:
        with transaction.atomic():
            _require_empty()
            if manifest.rows:
                call_command("loaddata", str(backup / ROWS), verbosity=0)
    except (CommandError, DatabaseError, DeserializationError, ValueError) as error:
        raise InputError(f"No row was restored. {error}") from error
    if manifest.key and settings.SNELLEN_KEY_IS_GENERATED:
        (home.home() / home.SECRET).write_text(manifest.key)
    return backup, manifest


def has_other_key(manifest: Manifest) -> bool:
    restored = manifest.key and settings.SNELLEN_KEY_IS_GENERATED
    return not restored and manifest.key_fingerprint != key_fingerprint()


def _read(backup: Path) -> Manifest:
    try:
        manifest = Manifest.model_validate_json((backup / MANIFEST).read_bytes())
    except ValidationError:
        raise InputError(f"{backup / MANIFEST} is damaged. Restore an earlier backup.") from None
    if manifest.migrations != _migrations():
        raise InputError(
            f"This backup has the tables of Snellen {manifest.release}. Restore it with that "
            "release, and then upgrade."
        )
    if not (backup / ROWS).exists() or blobs.digest_of(backup / ROWS) != manifest.rows_digest:
        raise InputError(f"{backup / ROWS} is missing or damaged. Restore an earlier backup.")
    paths = (backup.parent / blobs.name_of(digest) for digest in manifest.blobs)
    if absent := [path.name for path in paths if not path.exists()]:
        raise InputError(
            f"{backup.parent / 'blobs'} lacks {count(len(absent), 'file')} ({some(absent, 2)}). "
            "Copy the backup's whole folder."
        )
    return manifest


def _require_empty() -> None:
    if any(model._base_manager.exists() for model in _models()):
        raise InputError(
            "This installation already has data, which a restore never replaces. Set SNELLEN_HOME "
            "to a new folder, and DATABASE_URL and SNELLEN_BUCKET, if set, to empty ones."
        )


def _copy_in(digest: str, folder: Path) -> None:
    path = folder / blobs.name_of(digest)
    with blobs.scratch() as scratch:
        try:
            with path.open("rb") as source, (scratch / digest).open("wb") as target:
                blobs.copy(digest, source, target)
        except blobs.Damaged:
            raise InputError(f"{path} is damaged, so no row was restored.") from None
        blobs.put(scratch / digest, digest=digest)
