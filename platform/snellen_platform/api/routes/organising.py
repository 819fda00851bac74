"""A challenge's texts, limits and schedule."""

from datetime import UTC, datetime
from typing import Annotated, Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import AwareDatetime, Field, ValidationError

from snellen_evaluator.challenge import spec
from snellen_evaluator.errors import InputError
from snellen_evaluator.sandbox.limits import Limits
from snellen_platform.api.routes import challenges
from snellen_platform.api.routes.challenges import Challenge, Phase, Text, describe_challenge
from snellen_platform.api.shapes import CHALLENGE, TASK, Change, Input, Slug
from snellen_platform.api.tokens import user_of
from snellen_platform.challenges import models
from snellen_platform.challenges.access import Viewer, organiser_of
from snellen_platform.organising import creating, deleting, details, schedule

router = Router(tags=["Organising"])
PHASE = CHALLENGE + "/phases/{slug:phase}"
PAGE = CHALLENGE + "/pages/{slug:page}"

Title = Annotated[str, Field(max_length=200)]
Instant = Annotated[
    AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))
]
Limit = Annotated[int, Field(ge=1, le=10**9)]


class NewChallenge(Input):
    slug: spec.Slug
    title: Title
    preset: str = Field("mmac", max_length=50)


class ChallengeChange(Change):
    title: Title = ""
    description: str = ""
    credit: str = ""
    terms: str = ""
    private: bool = False
    approve_teams: bool = True


class TaskChange(Change):
    title: Title = ""
    description: str = ""
    limits: Limits = Limits()


class NewRules(Input):
    rules: dict[str, Any] = Field(description="As in a challenge.yaml, with `patient_fields`.")


class Writing(Input):
    title: Title
    text: str = Field(description="Markdown.")


class PhaseChange(Change):
    """What is left out stays as it is. Null is no deadline, or no limit."""

    title: Title = ""
    opens: Instant | None = None
    closes: Instant | None = None
    daily_limit: Limit | None = None
    total_limit: Limit | None = None
    daily_failure_limit: Limit | None = None


class NewPhase(PhaseChange):
    """What is left out is as in a challenge.yaml."""

    slug: spec.Slug
    role: spec.Role = spec.Role.VALIDATION
    dataset: spec.Slug | None = None
    embargo: bool = True


# Ninja serves a path from one router only, so these three join the one that has GET.
@challenges.router.post("/challenges", response={201: Challenge}, tags=router.tags)
def create_challenge(request: HttpRequest, given: NewChallenge) -> Challenge:
    """From a preset, with empty datasets. For administrators."""
    challenge = creating.create_from_preset(user_of(request), **given.model_dump())
    return describe_challenge(organiser_of(request.user, challenge.slug))


@challenges.router.patch(CHALLENGE, response=Challenge, tags=router.tags)
def change_challenge(request: HttpRequest, slug: str, given: ChallengeChange) -> Challenge:
    viewer = organiser_of(request.user, slug)
    details.edit_challenge(viewer, **given.over(viewer.challenge))
    return describe_challenge(viewer)


@challenges.router.delete(CHALLENGE, response={204: None}, tags=router.tags)
def delete_challenge(request: HttpRequest, slug: str, confirm: Slug = "") -> None:
    """For administrators, and for good. `confirm` repeats the slug."""
    deleting.delete_challenge(organiser_of(request.user, slug), confirm=confirm)


@router.patch(TASK, response=Challenge)
def change_task(request: HttpRequest, slug: str, task: str, given: TaskChange) -> Challenge:
    viewer = organiser_of(request.user, slug)
    found = get_object_or_404(viewer.challenge.tasks, slug=task)
    values = given.over(found)
    values["limits"] = found.limits.model_copy(update=given.limits.model_dump(exclude_unset=True))
    details.edit_task(viewer, found, **values)
    return describe_challenge(viewer)


@router.put(TASK + "/rules", response=Challenge)
def change_rules(request: HttpRequest, slug: str, task: str, given: NewRules) -> Challenge:
    """Until the task has an entry. What the labels were read by stays once there are any."""
    viewer = organiser_of(request.user, slug)
    details.change_rules(viewer, get_object_or_404(viewer.challenge.tasks, slug=task), given.rules)
    return describe_challenge(viewer)


@router.post(CHALLENGE + "/pages", response={201: Text})
def add_page(request: HttpRequest, slug: str, given: Writing) -> Any:
    return details.save_page(organiser_of(request.user, slug), None, **given.model_dump())


@router.put(PAGE, response=Text)
def change_page(request: HttpRequest, slug: str, page: str, given: Writing) -> Any:
    viewer = organiser_of(request.user, slug)
    found = get_object_or_404(viewer.challenge.pages, slug=page)
    return details.save_page(viewer, found, **given.model_dump())


@router.delete(PAGE, response={204: None})
def delete_page(request: HttpRequest, slug: str, page: str) -> None:
    viewer = organiser_of(request.user, slug)
    details.delete_page(viewer, get_object_or_404(viewer.challenge.pages, slug=page))


@router.post(CHALLENGE + "/phases", response={201: Phase})
def add_phase(request: HttpRequest, slug: str, given: NewPhase) -> models.Phase:
    viewer = organiser_of(request.user, slug)
    try:
        declared = spec.PhaseSpec(**given.model_dump(exclude={"slug"}, exclude_unset=True))
    except ValidationError as error:
        raise InputError(f"The phase is not valid: {' '.join(spec.explain(error))}") from None
    return schedule.add_phase(viewer, given.slug, declared)


@router.patch(PHASE, response=Phase)
def change_phase(
    request: HttpRequest, slug: str, phase: str, given: PhaseChange, discard_finals: bool = False
) -> models.Phase:
    """To reopen a phase whose final entries are fixed, say `discard_finals`."""
    viewer = organiser_of(request.user, slug)
    found = _phase(viewer, phase)
    schedule.change_phase(viewer, found, **given.over(found), discard_finals=discard_finals)
    return _phase(viewer, phase)


@router.delete(PHASE, response={204: None})
def delete_phase(request: HttpRequest, slug: str, phase: str) -> None:
    viewer = organiser_of(request.user, slug)
    schedule.delete_phase(viewer, _phase(viewer, phase))


@router.post(PHASE + "/close", response=Phase)
def close_phase(request: HttpRequest, slug: str, phase: str) -> models.Phase:
    viewer = organiser_of(request.user, slug)
    schedule.close_now(viewer, _phase(viewer, phase))
    return _phase(viewer, phase)


@router.post(PHASE + "/publish", response=Phase)
def publish_results(request: HttpRequest, slug: str, phase: str) -> models.Phase:
    """Lifts the embargo, for good."""
    viewer = organiser_of(request.user, slug)
    schedule.publish(viewer, _phase(viewer, phase))
    return _phase(viewer, phase)


def _phase(viewer: Viewer, slug: str) -> models.Phase:
    return get_object_or_404(viewer.challenge.phases, slug=slug)
