"""From a challenge.yaml and its data to rows: all is checked, and then all is saved."""

from django.conf import settings
from django.db import transaction

from snellen_evaluator.challenge.spec import ChallengeSpec, Role
from snellen_evaluator.challenge.survey import Track, require_sound, survey, untracked
from snellen_evaluator.errors import InputError
from snellen_evaluator.sandbox.exposure import exposed
from snellen_platform.challenges import versions
from snellen_platform.challenges.models import Challenge, Phase, Round


def import_challenge(spec: ChallengeSpec, track: Track = untracked) -> Challenge:
    """`spec`'s paths are absolute. A dataset with none is left for an upload to fill."""
    require_unused(spec.slug)
    given = [
        (slug, name, task.rules, dataset)
        for slug, task in spec.tasks.items()
        for name, dataset in task.datasets.items()
        if dataset.truth
    ]
    paths = [path for *_, dataset in given for path in dataset.paths]
    if not settings.SNELLEN_RUNTIME_IMAGE and (problem := exposed(paths)):
        raise InputError(problem)
    surveys = [survey(*dataset, track) for dataset in given]
    require_sound(surveys)
    stored = {
        (s.task, s.name): versions.store_truth(
            spec.tasks[s.task].rules, s.truth, versions.store_images(s, track)
        )
        for s in surveys
        if s.truth
    }
    with transaction.atomic():
        require_unused(spec.slug)
        challenge = _create(spec)
        for task in challenge.tasks.all():
            for dataset in task.datasets.all():
                if version := stored.get((task.slug, dataset.slug)):
                    versions.add_version(dataset, version)
    return challenge


def require_unused(slug: str) -> None:
    if Challenge.objects.filter(slug=slug).exists():
        raise InputError(f"There is already a challenge called {slug}. Give this one another slug.")


def _create(spec: ChallengeSpec) -> Challenge:
    challenge = Challenge.objects.create(**spec.model_dump(exclude={"tasks", "phases"}))
    phases, validation = [], None
    for slug, declared in spec.all_phases.items():
        is_test = declared.role == Role.TEST
        phase = Phase.objects.create(
            challenge=challenge,
            slug=slug,
            title=declared.title or _titled(slug),
            follows=validation if is_test else None,
            embargoed=is_test and declared.embargo,
            **declared.model_dump(exclude={"title", "dataset", "embargo"}),
        )
        validation = phase if declared.role == Role.VALIDATION else validation
        phases.append((phase, declared.dataset or slug))
    for slug, described in spec.tasks.items():
        task = challenge.tasks.create(
            slug=slug,
            title=described.title or _titled(slug),
            description=described.description,
            rules_json=described.rules.model_dump(mode="json"),
            limits_json=described.limits.model_dump(mode="json"),
            patient_fields=list(described.patient_fields),
        )
        datasets = {
            name: task.datasets.create(slug=name, access=dataset.access)
            for name, dataset in described.datasets.items()
        }
        for phase, name in phases:
            if name in datasets:
                Round.objects.create(task=task, phase=phase, dataset=datasets[name])
    return challenge


def _titled(slug: str) -> str:
    return slug.replace("-", " ").replace("_", " ").capitalize()
