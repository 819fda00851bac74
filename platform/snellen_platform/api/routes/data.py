"""Imports, datasets, corrections and exports. Files are named by the ids of finished uploads."""

import uuid
from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from snellen_platform.api.routes.chores import Chore
from snellen_platform.api.shapes import CHALLENGE, DATASET, Input, Output, Slug, answers_with
from snellen_platform.api.tokens import user_of
from snellen_platform.challenges.access import organiser_of
from snellen_platform.exports import views as export_pages
from snellen_platform.exports.writing import start_export
from snellen_platform.organising import corrections, creating, datasets, models
from snellen_platform.organising.views.uploading import dataset_of
from snellen_platform.uploads.received import Received

router = Router(tags=["Data"])
Upload = Annotated[uuid.UUID, Field(description="The id of a finished upload.")]
Note = Annotated[str, Field(max_length=2000, description="Why, for the audit trail.")]


class Importing(Input):
    archive: Upload | None = None
    spec: Upload | None = None
    slug: Slug = ""
    exclude: dict[str, list[str]] = Field({}, description="Images to leave out, by task/dataset.")
    again: int | None = Field(None, description="A refused import, whose files are used again.")


class Columns(Input):
    image_column: str = ""
    target_column: str = ""
    exclude: list[str] = Field([], description="Images to leave out.")


class Filling(Columns):
    images: Upload | None = None
    truth: Upload | None = None
    table: Upload | None = None
    allow_lookalikes: bool | None = Field(None, description="Null: as the dataset has it.")


class CorrectedTruth(Columns):
    truth: Upload
    drop_missing: bool = False
    note: Note


class CorrectedCase(Input):
    image: str
    lesion: str = ""
    value: str = Field("", max_length=200)
    mask: Upload | None = None
    drop: bool = False
    note: Note


class Delivery(Output):
    """Uploaded files that have not passed their checks."""

    id: int
    problems: list[str] | None = Field(description="Null while the check runs.")
    faulty: dict[str, list[str]] = Field(description="Images to leave out, by task/dataset.")


class Version(Output):
    number: int
    digest: str
    count: int
    note: str
    created_at: datetime


class DatasetInFull(Output):
    versions: list[Version] = Field(description="The last is in force.")
    delivery: Delivery | None


class ChangedCase(Output):
    image: str
    lesion: str
    before: str
    after: str = Field(description="Empty if it was dropped.")


class Move(Output):
    phase: str
    team: str
    rank_before: int | None
    rank_after: int | None
    score_before: float | None
    score_after: float | None


class Correction(Output):
    changed_cases: list[ChangedCase]
    moves: list[Move]


@router.post("/imports", response={202: Chore})
def import_challenge(request: HttpRequest, given: Importing) -> Any:
    """For administrators. The archive is a challenge's folder, the MMAC download or an export."""
    user = creating.require_administrator(request.user)
    arguments = _with_files(request, given)
    if given.again is not None:
        arguments["again"] = get_object_or_404(_imports(request), pk=given.again)
    return creating.create_from_upload(user, **arguments)


@router.get("/imports", response=list[Delivery])
def list_unfinished_imports(request: HttpRequest) -> Any:
    """An import that fails its checks ends as done, and is listed here with its problems."""
    return _imports(request)


@router.get(DATASET, response=DatasetInFull)
def get_dataset(request: HttpRequest, slug: str, task: str, dataset: str) -> Any:
    found = dataset_of(request, slug, task, dataset)[1]
    delivery = models.Delivery.objects.filter(dataset=found).first()
    return {"versions": list(found.versions.order_by("number")), "delivery": delivery}


@router.post(DATASET, response={202: Chore})
def fill_dataset(request: HttpRequest, slug: str, task: str, dataset: str, given: Filling) -> Any:
    """If the check fails, the dataset's `delivery` says why, and keeps the files."""
    viewer, found = dataset_of(request, slug, task, dataset)
    return datasets.upload_dataset(viewer, found, **_with_files(request, given))


@router.post(DATASET + "/corrected-case", response={202: Chore})
def correct_case(
    request: HttpRequest, slug: str, task: str, dataset: str, given: CorrectedCase
) -> Any:
    """Give it another `value` or `mask`, or `drop` it. Every entry is scored again."""
    viewer, found = dataset_of(request, slug, task, dataset)
    arguments = _with_files(request, given)
    chore = corrections.correct_case(viewer, found, **arguments)
    if arguments["mask"]:
        arguments["mask"].discard()
    return chore


@router.post(DATASET + "/corrected-truth", response={202: Chore})
def correct_truth(
    request: HttpRequest, slug: str, task: str, dataset: str, given: CorrectedTruth
) -> Any:
    viewer, found = dataset_of(request, slug, task, dataset)
    return corrections.correct_truth(viewer, found, **_with_files(request, given))


@router.get(DATASET + "/versions/{int:number}", response=Correction)
def get_correction(request: HttpRequest, slug: str, task: str, dataset: str, number: int) -> Any:
    """The labels that this version changed, and where each team stood before and after."""
    version = get_object_or_404(dataset_of(request, slug, task, dataset)[1].versions, number=number)
    moves = [
        vars(move) | {"phase": move.round.phase.slug, "team": move.team.name}
        for move in version.moves.select_related("team", "round__phase")
    ]
    return {"changed_cases": list(version.changed_cases.all()), "moves": moves}


@router.post(CHALLENGE + "/export", response={202: Chore})
def make_export(request: HttpRequest, slug: str) -> Any:
    return start_export(organiser_of(request.user, slug))


@router.get(CHALLENGE + "/export", openapi_extra=answers_with("application/zip"))
def download_export(request: HttpRequest, slug: str) -> HttpResponseBase:
    """The last one made."""
    return export_pages.download(request, slug)


def _imports(request: HttpRequest) -> Any:
    user = creating.require_administrator(request.user)
    return models.Delivery.objects.filter(owner=user, dataset=None).order_by("pk")


def _with_files(request: HttpRequest, given: Input) -> dict[str, Any]:
    return {
        name: Received.uploaded(user_of(request), value) if isinstance(value, uuid.UUID) else value
        for name, value in given
    }
