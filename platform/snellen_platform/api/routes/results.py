"""Ensembles and reports. An ensemble's scores are on the leaderboard, as any entry's are."""

from typing import Any, Literal

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from snellen_platform.api.routes.chores import Chore
from snellen_platform.api.shapes import ROUND, Input, Output, answers_with
from snellen_platform.challenges.access import Viewer, organiser_of
from snellen_platform.challenges.models import Round
from snellen_platform.ensembles import building, choosing, models, searching
from snellen_platform.reports import making
from snellen_platform.reports import views as report_pages

router = Router(tags=["Results"])


class Building(Input):
    method: str = Field(max_length=5000, description="As `snellen evaluate --ensemble` takes it.")
    chosen: Literal["ticked", "top", "finals"] = "ticked"
    entries: list[int] = Field([], description="The ticked ones, by a leaderboard's `entry`.")
    top: int = Field(3, description="How many teams.")
    weights: dict[int, float] = Field({}, description="By entry, for the method `weighted`.")
    name: str = ""


class EnsembleMember(Output):
    entry_id: int | None
    name: str
    weight: float


class Ensemble(Output):
    entry_id: int
    name: str
    caveat: str
    method: str
    selection: str = Field(description="How its members were chosen.")
    members: list[EnsembleMember]


class Searching(Input):
    method: str = Field("", description="Empty to try each.")


class Search(Output):
    method: str
    waiting: bool = Field(description="Its members are running on the test set.")
    problem: str = Field(description="Why it has stopped, if it has.")


@router.get(ROUND + "/ensembles", response=list[Ensemble])
def list_ensembles(request: HttpRequest, slug: str, task: str, phase: str) -> Any:
    found = _ensembles(_round(request, slug, task, phase)[1]).prefetch_related("members")
    return [
        vars(each)
        | {
            "name": each.entry.name,
            "caveat": each.entry.caveat,
            "members": list(each.members.all()),
        }
        for each in found
    ]


@router.post(ROUND + "/ensembles", response={202: Chore})
def build_ensemble(request: HttpRequest, slug: str, task: str, phase: str, given: Building) -> Any:
    viewer, round = _round(request, slug, task, phase)
    choice = choosing.choose(round, given.chosen, entries=given.entries, top=given.top)
    return building.start(
        viewer, round, choice, given.method, weights=given.weights, name=given.name
    )


@router.delete(ROUND + "/ensembles/{int:id}", response={204: None})
def remove_ensemble(request: HttpRequest, slug: str, task: str, phase: str, id: int) -> None:
    """The id is its entry's."""
    viewer, round = _round(request, slug, task, phase)
    building.remove(viewer, get_object_or_404(_ensembles(round), entry__pk=id))


@router.post(ROUND + "/ensemble-search", response={202: Search})
def start_search(request: HttpRequest, slug: str, task: str, phase: str, given: Searching) -> Any:
    """Selects members on the validation phase, and reports on this test phase."""
    return searching.start(*_round(request, slug, task, phase), given.method)


@router.get(ROUND + "/ensemble-search", response=Search | None)
def get_search(request: HttpRequest, slug: str, task: str, phase: str) -> Any:
    """Null when there is none, as once its ensemble is on the leaderboard."""
    return models.Search.objects.filter(round=_round(request, slug, task, phase)[1]).first()


@router.delete(ROUND + "/ensemble-search", response={204: None})
def stop_search(request: HttpRequest, slug: str, task: str, phase: str) -> None:
    searching.stop(*_round(request, slug, task, phase))


@router.post(ROUND + "/report", response={202: Chore})
def make_report(
    request: HttpRequest, slug: str, task: str, phase: str, photos: bool = False
) -> Any:
    return making.start(*_round(request, slug, task, phase), photos=photos)


@router.get(ROUND + "/report", openapi_extra=answers_with("application/zip"))
def download_report(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponseBase:
    """The last one made."""
    return report_pages.archive(request, slug, task, phase)


def _round(request: HttpRequest, slug: str, task: str, phase: str) -> tuple[Viewer, Round]:
    viewer = organiser_of(request.user, slug)
    return viewer, viewer.round(task, phase)


def _ensembles(round: Round) -> QuerySet[models.Ensemble]:
    built = models.Ensemble.objects.filter(entry__round=round).order_by("pk")
    return built.select_related("entry").defer("analysis")
