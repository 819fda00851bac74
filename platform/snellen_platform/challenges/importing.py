"""From a challenge.yaml and its data to rows: all is checked, and then all is saved."""

from typing import Any

from django.conf import settings
from django.db import transaction
from pydantic import TypeAdapter, ValidationError

from snellen_evaluator.challenge.spec import ChallengeSpec, PhaseSpec, Role, Slug, explain
from snellen_evaluator.challenge.survey import Survey, require_sound, survey
from snellen_evaluator.errors import InputError
from snellen_evaluator.progress import Track, untracked
from snellen_evaluator.sandbox.exposure import exposed
from snellen_platform.accounts.models import User
from snellen_platform.challenges import versions
from snellen_platform.challenges.models import Challenge, Dataset, Phase, Round


def import_challenge(
    spec: ChallengeSpec, track: Track = untracked, *, user: User | None = None
) -> Challenge:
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
    surveys: list[Survey] = []
    for each in given:
        surveys.append(survey(*each, track, surveys))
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
        challenge.acts.create(user=user, text="Created the challenge.")
        for task in challenge.tasks.all():
            for dataset in task.datasets.all():
                if version := stored.get((task.slug, dataset.slug)):
                    versions.add_version(dataset, version)
                    text = f"Imported {dataset}: {version.count:,} cases, {version}."
                    challenge.acts.create(user=user, text=text)
    return challenge


def unused_slug(text: str) -> str:
    """For a slug that someone gives in place of a challenge's own."""
    try:
        slug: str = TypeAdapter(Slug).validate_python(text)
    except ValidationError as error:
        raise InputError(f"The slug: {explain(error)[0]}") from None
    require_unused(slug)
    return slug


def require_unused(slug: str) -> None:
    if Challenge.objects.filter(slug=slug).exists():
        raise InputError(f"There is already a challenge called {slug}. Give this one another slug.")


def _create(spec: ChallengeSpec) -> Challenge:
    challenge = Challenge.objects.create(**spec.model_dump(exclude={"tasks", "phases"}))
    for slug, described in spec.tasks.items():
        task = challenge.tasks.create(
            slug=slug,
            title=described.title or _titled(slug),
            description=described.description,
            rules_json=described.rules.model_dump(mode="json"),
            limits_json=described.limits.model_dump(mode="json"),
            patient_fields=list(described.patient_fields),
        )
        for name, dataset in described.datasets.items():
            task.datasets.create(
                slug=name, **dataset.model_dump(include={"access", "allow_lookalikes"})
            )
    for slug, declared in spec.all_phases.items():
        create_phase(challenge, slug, declared)
    return challenge


def create_phase(challenge: Challenge, slug: str, declared: PhaseSpec) -> Phase:
    """After the others, with a round for each task that has its dataset."""
    is_test = declared.role == Role.TEST
    phase = challenge.phases.create(
        slug=slug,
        title=declared.title or _titled(slug),
        follows=challenge.phases.filter(role=Role.VALIDATION).last() if is_test else None,
        embargoed=is_test and declared.embargo,
        **declared.model_dump(exclude={"title", "dataset", "embargo"}),
    )
    for dataset in Dataset.objects.filter(task__challenge=challenge, slug=declared.dataset or slug):
        phase.rounds.create(task=dataset.task, dataset=dataset)
    return phase


def document_of(challenge: Challenge) -> dict[str, Any]:
    """What a challenge.yaml would say of the tasks and phases, so that its rules can check them."""
    tasks = {
        task.slug: task.rules_json
        | {
            "limits": task.limits_json,
            "patient_fields": task.patient_fields,
            "datasets": {data.slug: {"access": data.access} for data in task.datasets.all()},
        }
        for task in challenge.tasks.all()
    }
    rounds = Round.objects.filter(phase__challenge=challenge).order_by("phase")
    phases = {
        slug: {"role": role, "dataset": dataset}
        for slug, role, dataset in rounds.values_list("phase__slug", "phase__role", "dataset__slug")
    }
    return {"slug": challenge.slug, "title": challenge.title, "tasks": tasks, "phases": phases}


def _titled(slug: str) -> str:
    return slug.replace("-", " ").replace("_", " ").capitalize()
