"""Filling a dataset from an upload, with the checks of `snellen import`."""

from collections.abc import Sequence

from django.db import transaction

from snellen_evaluator.challenge.spec import Access, DatasetSpec
from snellen_evaluator.challenge.survey import Survey, require_sound, survey
from snellen_evaluator.errors import InputError, count
from snellen_platform.challenges import versions
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Challenge, Dataset, Task
from snellen_platform.organising import deliveries
from snellen_platform.organising.models import Delivery, dataset_url
from snellen_platform.uploads.received import Received
from snellen_platform.work import chores
from snellen_platform.work.models import Chore


def why_not_upload(dataset: Dataset) -> str:
    if dataset.rounds.exclude(runs=None, entries=None).exists():
        return "Entries have been run on these images, so they stay. Labels can be corrected."
    return ""


def upload_dataset(
    viewer: Viewer,
    dataset: Dataset,
    *,
    images: Received | None = None,
    truth: Received | None = None,
    table: Received | None = None,
    image_column: str = "",
    target_column: str = "",
    exclude: Sequence[str] = (),
    allow_lookalikes: bool | None = None,
) -> Chore:
    """Check in the background, and then put the data in force.

    If it fails the check, `dataset.delivery` has the problems and keeps the files, so another
    call needs only what is to change.
    """
    viewer.require_organiser()
    assert viewer.user
    if refusal := why_not_upload(dataset):
        raise InputError(refusal)
    earlier = Delivery.objects.filter(dataset=dataset)
    kept = {part: (name, blob) for part, name, blob in earlier.values_list(*_FILES)}
    if not ((images or "images" in kept) and (truth or "truth" in kept)):
        raise InputError("Give both the images and the truth.")
    stored = kept | dict(deliveries.store(images=images, truth=truth, table=table))
    options = {
        "image_column": image_column or None,
        "target_column": target_column or None,
        "exclude": list(exclude),
        "allow_lookalikes": dataset.allow_lookalikes
        if allow_lookalikes is None
        else allow_lookalikes,
    }
    with transaction.atomic():
        Dataset.objects.select_for_update().get(pk=dataset.pk)
        # A new row, so that a check of the earlier one that is still running comes to nothing.
        earlier.delete()
        delivery = Delivery(owner=viewer.user, dataset=dataset, options=options)
        deliveries.keep(delivery, stored)
        url = dataset_url(dataset)
        return chores.start(f"Checking {dataset}", fill, owner=viewer.user, pk=delivery.pk, url=url)


_FILES = ("files__part", "files__name", "files__blob")


def fill(pk: int, url: str) -> str:
    delivery = Delivery.objects.filter(pk=pk).first()
    if delivery is None or (dataset := delivery.dataset) is None:
        return url
    task, files = dataset.task, {file.part: file for file in delivery.files.all()}
    with deliveries.checking(delivery) as scratch:
        folder = deliveries.unpacked(files.pop("images"), scratch / "images")
        paths = {p: deliveries.copied(f.name, f.blob, scratch / p) for p, f in files.items()}
        spec = DatasetSpec(
            access=Access(dataset.access),
            images=(folder,),
            truth=paths.pop("truth"),
            tables=tuple(paths.values()),
            **delivery.options,
        )
        found = survey(task.slug, dataset.slug, task.rules, spec, chores.track)
        require_sound([found], _stored_beside(dataset))
        assert found.truth
        images = versions.store_images(found, chores.track)
        version = versions.store_truth(task.rules, found.truth, images)
        with transaction.atomic():
            # Another dataset may have been filled meanwhile, or a submission admitted.
            Challenge.objects.select_for_update(no_key=True).get(pk=task.challenge_id)
            Dataset.objects.select_for_update().get(pk=dataset.pk)
            require_sound([found], _stored_beside(dataset))
            if refusal := why_not_upload(dataset):
                raise InputError(refusal)
            if Task.objects.get(pk=task.pk).rules != task.rules:
                raise InputError("The task's rules changed during the check. Check again.")
            if Delivery.objects.filter(pk=pk).delete()[0]:
                versions.add_version(dataset, version)
                Dataset.objects.filter(pk=dataset.pk).update(allow_lookalikes=spec.allow_lookalikes)
                without = f", leaving out {count(len(spec.exclude), 'image')}" * bool(spec.exclude)
                Viewer(task.challenge, delivery.owner).record(
                    f"Uploaded {dataset}: {version.count:,} cases, {version}{without}."
                )
    return url


def _stored_beside(dataset: Dataset) -> list[Survey]:
    others = Dataset.objects.filter(task__challenge=dataset.task.challenge).exclude(pk=dataset.pk)
    return [
        Survey(
            task=other.task.slug,
            name=other.slug,
            access=Access(other.access),
            truth=versions.cases_of(other.truth.cases),
            photos=versions.photo_index(other.truth.images),
            files={},
            allow_lookalikes=other.allow_lookalikes,
        )
        for other in others.select_related("task", "truth__images")
        if other.truth
    ]
