from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Router
from pydantic import Field

from snellen_platform.api.shapes import CHALLENGE, Output, Page, PageNumber, paged
from snellen_platform.challenges.access import organiser_of
from snellen_platform.organising.queue import queue_of

router = Router(tags=["Organising"])


class Act(Output):
    username: str | None = Field(description="Null for the command line and the platform.")
    text: str
    created_at: datetime


class Place(Output):
    submission: int
    run: int
    position: int | None = Field(description="Null while it runs.")
    cases: int
    done: int
    worker: str


class Worker(Output):
    name: str
    queue: str
    hardware: str
    problem: str
    busy: bool


class Queue(Output):
    places: list[Place]
    scoring: list[int] = Field(description="The submissions that are being scored.")
    others: int = Field(description="How many places other challenges hold.")
    workers: list[Worker]


@router.get(CHALLENGE + "/audit", response=Page[Act])
def get_audit_trail(request: HttpRequest, slug: str, page: PageNumber = 1) -> Any:
    acts = organiser_of(request.user, slug).challenge.acts.select_related("user").order_by("-pk")
    return paged(acts, page, lambda act: vars(act) | {"username": act.user and act.user.username})


@router.get(CHALLENGE + "/queue", response=Queue)
def get_queue(request: HttpRequest, slug: str) -> Any:
    queue = queue_of(organiser_of(request.user, slug))
    places = [
        Place(
            submission=place.part.run.submission_id,
            run=place.part.run_id,
            position=place.position,
            cases=place.cases,
            done=place.part.done,
            worker=place.part.worker,
        )
        for place in queue.places
    ]
    scoring = [run.submission_id for run in queue.scoring]
    return vars(queue) | {"places": places, "scoring": scoring, "workers": list(queue.workers)}
