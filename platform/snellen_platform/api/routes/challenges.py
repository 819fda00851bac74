from datetime import datetime
from typing import Any, Literal

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from ninja import Router
from pydantic import Field

from snellen_platform.api import scores
from snellen_platform.api.shapes import (
    CHALLENGE,
    DATASET,
    ROUND,
    TASK,
    Output,
    Page,
    PageNumber,
    answers_with,
    paged,
)
from snellen_platform.api.tokens import anyone, bearer
from snellen_platform.challenges import models, views
from snellen_platform.challenges.access import Viewer, viewer_of, visible_challenges
from snellen_platform.challenges.downloads import files_of
from snellen_platform.starters.kit import kit_response
from snellen_platform.submissions import admission
from snellen_platform.submissions.submit import require_turn
from snellen_platform.uploads.refusals import Refusal

router = Router(tags=["Challenges"])
PUBLIC = [bearer, anyone]
# Ninja would describe the token as needed.
OPTIONAL: dict[str, Any] = {"security": [{}]}


class Listed(Output):
    slug: str
    title: str
    synthetic: bool
    private: bool
    role: str | None = Field(description="Yours: organiser, member or reader.")


class Team(Output):
    id: int
    name: str
    state: str
    reason: str = Field(description="Why it is disqualified.")


class Phase(Output):
    slug: str
    title: str
    role: str
    opens: datetime | None
    closes: datetime | None
    daily_limit: int | None
    total_limit: int | None
    daily_failure_limit: int | None
    embargoed: bool


class Dataset(Output):
    slug: str
    access: str
    files: list[str] = Field(description="Those that you may download.")


class Task(Output):
    slug: str
    title: str
    description: str
    rules: dict[str, Any]
    limits: dict[str, Any]
    patient_fields: list[str]
    datasets: list[Dataset]


class Text(Output):
    """A page that the organisers wrote, in Markdown."""

    slug: str
    title: str
    text: str


class Round(Output):
    """One task in one phase."""

    task: str
    phase: str
    dataset: str
    open: bool = Field(description="Whether it takes your submissions, the quota aside.")
    refusal: str = Field(description="Why you cannot submit now. Empty if you can.")
    tries_left: int | None = Field(description="For now, extra tries included. Null: no limit.")


class Challenge(Listed):
    description: str
    credit: str
    terms: str
    approve_teams: bool
    owes_terms: bool = Field(description="The terms changed since you accepted them.")
    team: Team | None
    featured_phase: str | None = Field(description="Whose leaderboard the site shows first.")
    upload_limit: int = Field(description="In bytes.")
    pages: list[Text]
    tasks: list[Task]
    phases: list[Phase]
    rounds: list[Round]


@router.get("/challenges", auth=PUBLIC, openapi_extra=OPTIONAL, response=Page[Listed])
def list_challenges(request: HttpRequest, page: PageNumber = 1) -> Any:
    mine = models.Membership.objects.filter(user_id=request.user.pk or 0)
    roles = dict(mine.values_list("challenge", "role"))

    def describe(challenge: models.Challenge) -> dict[str, Any]:
        role = "organiser" if request.user.is_superuser else roles.get(challenge.pk)
        return vars(challenge) | {"role": role}

    return paged(visible_challenges(request.user).order_by("-pk"), page, describe)


@router.get(CHALLENGE, auth=PUBLIC, openapi_extra=OPTIONAL, response=Challenge)
def get_challenge(request: HttpRequest, slug: str) -> Challenge:
    return describe_challenge(viewer_of(request.user, slug))


def describe_challenge(viewer: Viewer) -> Challenge:
    challenge, featured = viewer.challenge, viewer.featured_round()
    tasks = challenge.tasks.prefetch_related("datasets__truth")
    more = {
        "role": viewer.role,
        "owes_terms": viewer.owes_terms,
        "team": viewer.team,
        "featured_phase": featured and featured.phase.slug,
        "upload_limit": settings.SNELLEN_UPLOAD_BYTES,
        "pages": list(challenge.pages.all()),
        "tasks": [_task(viewer, task) for task in tasks],
        "phases": list(challenge.phases.all()),
        "rounds": [_round(viewer, round) for round in viewer.rounds()],
    }
    return Challenge.model_validate(vars(challenge) | more)


def _task(viewer: Viewer, task: models.Task) -> dict[str, Any]:
    datasets = [
        vars(dataset) | {"files": list(files_of(dataset)) if viewer.may_download(dataset) else []}
        for dataset in task.datasets.all()
    ]
    rules, limits = task.rules.model_dump(mode="json"), task.limits.model_dump()
    return vars(task) | {"rules": rules, "limits": limits, "datasets": datasets}


def _round(viewer: Viewer, round: models.Round) -> Round:
    refusal, is_open, left = "", True, None
    try:
        require_turn(viewer, round)
    except Refusal as error:
        refusal, is_open = str(error), error.code != "closed"
    if not is_open:
        left = 0
    elif viewer.team and (left := admission.quota(viewer.team, round).left) is not None:
        left += admission.unspent_tries(viewer.team, round).count()
    return Round(
        task=round.task.slug,
        phase=round.phase.slug,
        dataset=round.dataset.slug,
        open=is_open,
        refusal=refusal,
        tries_left=left,
    )


@router.get(TASK + "/kit", openapi_extra=answers_with("application/zip"))
def download_starter_kit(request: HttpRequest, slug: str, task: str) -> HttpResponseBase:
    return kit_response(request, viewer_of(request.user, slug), task)


@router.get(DATASET + "/files/{name}", openapi_extra=answers_with("application/zip", "text/csv"))
def download_data(
    request: HttpRequest, slug: str, task: str, dataset: str, name: str
) -> HttpResponseBase:
    return views.download(request, slug, task, dataset, name)


@router.get(
    ROUND + "/leaderboard", auth=PUBLIC, openapi_extra=OPTIONAL, response=scores.Leaderboard
)
def get_leaderboard(
    request: HttpRequest, slug: str, task: str, phase: str, page: PageNumber = 1
) -> scores.Leaderboard:
    viewer = viewer_of(request.user, slug)
    return scores.leaderboard(viewer, viewer.round(task, phase), page)


@router.get(
    ROUND + "/leaderboard.{format}",
    auth=PUBLIC,
    response=scores.Leaderboard,
    openapi_extra=answers_with("text/csv") | OPTIONAL,
)
def download_leaderboard(
    request: HttpRequest, slug: str, task: str, phase: str, format: Literal["csv", "json"]
) -> HttpResponseBase:
    """All rows, as a file."""
    viewer = viewer_of(request.user, slug)
    return scores.download(viewer, viewer.round(task, phase), format)
