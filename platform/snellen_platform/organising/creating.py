"""A new challenge, from the MMAC preset, a challenge.yaml or a zip."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from django.db import transaction
from django.http import Http404
from django.urls import reverse

from snellen_evaluator.challenge.locate import locate
from snellen_evaluator.challenge.spec import ChallengeSpec, parse_spec
from snellen_evaluator.errors import InputError
from snellen_platform.accounts.models import User
from snellen_platform.challenges.importing import import_challenge, unused_slug
from snellen_platform.challenges.models import Challenge
from snellen_platform.exports.archive import is_export
from snellen_platform.exports.loading import import_export
from snellen_platform.organising import deliveries
from snellen_platform.organising.models import Delivery
from snellen_platform.uploads.received import Received
from snellen_platform.work import blobs, chores
from snellen_platform.work.models import Chore


def create_from_preset(user: User, *, slug: str, title: str, preset: str = "mmac") -> Challenge:
    """With empty datasets, for uploads to fill."""
    return create_from_keys(user, {"preset": preset, "slug": slug, "title": title})


def create_from_keys(user: User, document: Mapping[str, Any]) -> Challenge:
    """As a challenge.yaml that names no files."""
    require_administrator(user)
    spec = parse_spec(document, name="The challenge")
    if any(data.paths for task in spec.tasks.values() for data in task.datasets.values()):
        raise InputError("Leave out images, truth and tables. You upload each dataset next.")
    return import_challenge(spec, user=user)


def create_from_upload(
    user: User,
    *,
    archive: Received | None = None,
    spec: Received | None = None,
    slug: str = "",
    exclude: Mapping[str, Sequence[str]] | None = None,
    again: Delivery | None = None,
) -> Chore:
    """`archive` is a zip of a challenge's folder, the MMAC download or an export. `spec` is a
    challenge.yaml, alone or in place of the archive's. `exclude` is by "task/dataset".

    If the check fails, a Delivery has the problems and keeps the files. Pass it as `again`, with
    only what is to change.
    """
    require_administrator(user)
    if not (archive or spec or again):
        raise InputError("Give a zip, a challenge.yaml or both.")
    slug = slug and unused_slug(slug)
    kept = {file.part: (file.name, file.blob) for file in again.files.all()} if again else {}
    stored = kept | dict(deliveries.store(archive=archive, spec=spec))
    with transaction.atomic():
        if again:
            again.delete()
        delivery = Delivery(owner=user, options={"slug": slug, "exclude": exclude or {}})
        deliveries.keep(delivery, stored)
        return chores.start(f"Importing {delivery}", create, owner=user, pk=delivery.pk)


def require_administrator(user: object) -> User:
    if not (isinstance(user, User) and user.is_superuser):
        raise Http404
    return user


def create(pk: int) -> str:
    if (delivery := Delivery.objects.filter(pk=pk).first()) is None:
        return reverse("home")
    with deliveries.checking(delivery) as scratch:
        challenge = _imported(delivery, scratch)
        delivery.delete()
        return reverse("organise", args=[challenge.slug])
    return delivery.get_absolute_url()


def _imported(delivery: Delivery, scratch: Path) -> Challenge:
    files, slug = {file.part: file for file in delivery.files.all()}, delivery.options["slug"]
    folder, spec_file = scratch / "upload", None
    if archive := files.get("archive"):
        with blobs.local(archive.blob) as path:
            if is_export(path):
                return import_export(
                    path, name=archive.name, slug=slug, user=delivery.owner, track=chores.track
                )
        deliveries.unpacked(archive, folder)
    if given := files.get("spec"):
        spec_file = deliveries.copied(given.name, given.blob, folder)
    spec = locate(folder, scratch, spec_file=spec_file, confined=True)
    spec = _without(spec, delivery.options["exclude"]).model_copy(
        update={"slug": slug or spec.slug}
    )
    return import_challenge(spec, chores.track, user=delivery.owner)


def _without(spec: ChallengeSpec, exclude: Mapping[str, Sequence[str]]) -> ChallengeSpec:
    tasks = {}
    for slug, task in spec.tasks.items():
        datasets = {
            name: data.model_copy(
                update={"exclude": (*data.exclude, *exclude.get(f"{slug}/{name}", ()))}
            )
            for name, data in task.datasets.items()
        }
        tasks[slug] = task.model_copy(update={"datasets": datasets})
    return spec.model_copy(update={"tasks": tasks})
