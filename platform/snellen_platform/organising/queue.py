"""The installation's queue, as one challenge's organisers may know it."""

from dataclasses import dataclass

from django.db.models import QuerySet

from snellen_platform.challenges.access import Viewer
from snellen_platform.submissions.models import Part, Run
from snellen_platform.work import queues
from snellen_platform.work.models import Worker

_NAMED = ("submission__team", "submission__round__task__challenge", "round__task", "round__phase")


@dataclass(frozen=True)
class Place:
    part: Part
    # Among all that wait, of every challenge. None while it runs.
    position: int | None

    @property
    def cases(self) -> int:
        return self.part.stop - self.part.start


@dataclass(frozen=True)
class Queue:
    places: list[Place]
    scoring: QuerySet[Run]
    # Of other challenges, whose runs are only counted.
    others: int
    workers: QuerySet[Worker]

    @property
    def runs_models(self) -> bool:
        runners = (queues.Queue.CONTAINERS, queues.Queue.GPU)
        return any(worker.queue in runners and not worker.problem for worker in self.workers)


def queue_of(viewer: Viewer) -> Queue:
    viewer.require_organiser()
    waiting = Part.objects.in_turn().filter(lease=None).values_list("pk", flat=True)
    positions = {pk: position for position, pk in enumerate(waiting, 1)}
    own = Part.objects.in_turn().filter(run__round__task__challenge=viewer.challenge).defer("log")
    parts = own.select_related(*(f"run__{name}" for name in _NAMED))
    places = [Place(part, positions.get(part.pk)) for part in parts]
    scoring = Run.objects.filter(round__task__challenge=viewer.challenge, state=Run.State.SCORING)
    return Queue(
        places=sorted(places, key=lambda place: place.position or 0),
        scoring=scoring.select_related(*_NAMED),
        others=Part.objects.in_turn().exclude(run__round__task__challenge=viewer.challenge).count(),
        workers=Worker.objects.alive().order_by("queue", "name"),
    )
