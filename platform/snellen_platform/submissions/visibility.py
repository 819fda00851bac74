"""What a viewer learns of a submission. Pages and the API show this, and never a run itself."""

from dataclasses import dataclass

from django.db.models import QuerySet

from snellen_evaluator.sandbox.reasons import Reason
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round
from snellen_platform.leaderboards.models import Entry
from snellen_platform.submissions.models import Part, Run, Submission
from snellen_platform.work.models import Worker
from snellen_platform.work.queues import Queue


@dataclass(frozen=True)
class Status:
    id: int
    round: Round
    purpose: str
    purpose_text: str
    state: str
    active: bool
    tenths: int
    # 1 for the next to start.
    queue_position: int | None
    # Why it cannot go on, if it cannot.
    obstacle: str
    reason: str
    reason_text: str
    detail: str
    log: str
    # Whether the detail and the log are kept from this viewer.
    withheld: bool
    runtime: str
    # None until it is scored, and under an embargo.
    entry: Entry | None


def visible_submissions(viewer: Viewer) -> QuerySet[Submission]:
    submissions = Submission.objects.filter(round__task__challenge=viewer.challenge)
    if not viewer.is_organiser:
        submissions = submissions.filter(team=viewer.team) if viewer.team else submissions.none()
    related = ("round__task__challenge", "round__phase", "team", "run__entry__score")
    return submissions.select_related(*related).order_by("-pk")


def statuses(viewer: Viewer, submission: Submission) -> list[Status]:
    """One for each run that the viewer may know of, newest first."""
    runs = submission.runs.select_related("round__phase", "round__task", "entry__score__truth")
    if not viewer.is_organiser:
        runs = runs.exclude(purpose=Run.Purpose.MEMBER)
    return [_status(viewer, run) for run in runs.order_by("-pk").prefetch_related("parts")]


def twins(viewer: Viewer, submission: Submission) -> QuerySet[Submission]:
    """The same file from other teams. Only organisers are told."""
    others = visible_submissions(viewer).filter(file=submission.file, team__isnull=False)
    return others.exclude(team=submission.team) if submission.team else others.none()


def _status(viewer: Viewer, run: Run) -> Status:
    parts = list(run.parts.all())
    withheld = run.tainted and not viewer.is_organiser
    cases = sum(part.stop - part.start for part in parts)
    # Where a failed run stopped would say more than that it failed.
    done = sum(part.done for part in parts) if run.state == Run.State.RUNNING else 0
    return Status(
        id=run.pk,
        round=run.round,
        purpose=run.purpose,
        purpose_text=run.get_purpose_display(),
        state=run.state,
        active=run.active,
        tenths=10 * done // (cases or 1),
        queue_position=_position(run) if run.state == Run.State.WAITING else None,
        obstacle=_obstacle(run) if run.active else "",
        reason=run.reason,
        reason_text=Reason(run.reason).text if run.reason else "",
        detail="" if withheld else run.detail,
        log="" if withheld else "\n".join(part.log for part in parts if part.log),
        withheld=withheld,
        runtime=", ".join(sorted({part.runtime for part in parts} - {""})),
        entry=run.entry if viewer.sees_scores(run.round) else None,
    )


def _position(run: Run) -> int | None:
    """As things stand: each team's first part goes before any team's second."""
    turns: dict[int | None, int] = {}
    places = []
    unclaimed = Part.objects.in_turn().filter(lease=None)
    for waiting, team in unclaimed.values_list("run", "run__submission__team"):
        turns[team] = turns.get(team, 0) + 1
        places.append((turns[team], waiting))
    order = [waiting for _, waiting in sorted(places, key=lambda place: place[0])]
    return order.index(run.pk) + 1 if run.pk in order else None


def _obstacle(run: Run) -> str:
    if run.state == Run.State.SCORING:
        scorers = Worker.objects.able().filter(queue=Queue.SCORING)
        return "" if scorers.exists() else "No scoring worker is running."
    workers = list(Worker.objects.alive().filter(queue__in=[Queue.CONTAINERS, Queue.GPU]))
    if run.parts.filter(pending=True, gpu="required").exists():
        workers = [worker for worker in workers if worker.queue == Queue.GPU]
        if not workers:
            return "This task needs a GPU, and no worker with one is running."
    if not workers:
        return "No worker is running."
    if all(worker.problem for worker in workers):
        return f"No worker can run containers. {workers[0].problem}"
    return ""
