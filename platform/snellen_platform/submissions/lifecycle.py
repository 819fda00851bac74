"""A run's states: waiting, running, scoring, and then finished, failed or cancelled."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from snellen_evaluator.challenge.spec import Access
from snellen_evaluator.sandbox.reasons import Reason
from snellen_platform.challenges.models import Round, TruthVersion
from snellen_platform.submissions.mail import announce
from snellen_platform.submissions.models import Event, ExtraTry, Part, Run, Submission
from snellen_platform.work.leases import FREE
from snellen_platform.work.models import Worker
from snellen_platform.work.queues import Queue, wake

SAMPLE_CASES = 8


@transaction.atomic
def start(submission: Submission, round: Round, purpose: str) -> Run:
    assert round.dataset.truth
    run = _create(submission, round, purpose, round.dataset.truth, round.dataset.truth.count)
    if round.pk == submission.round_id:
        submission.run = run
        submission.save(update_fields=["run"])
    return run


def _create(
    submission: Submission, round: Round, purpose: str, truth: TruthVersion, cases: int
) -> Run:
    state = Run.State.WAITING if submission.runnable else Run.State.SCORING
    run = submission.runs.create(
        round=round, truth=truth, purpose=purpose, state=state, tainted=truth.dataset.hidden
    )
    run.events.create(state=state)
    if submission.runnable:
        run.parts.create(start=0, stop=cases, gpu=round.task.limits.gpu)
        wake_runners()
    else:
        wake(Queue.SCORING)
    return run


def wake_runners() -> None:
    wake(Queue.CONTAINERS)
    if Worker.objects.able().filter(queue=Queue.GPU).exists():
        wake(Queue.GPU)


def lock(run: Run) -> None:
    """Whoever changes a run and its parts takes the run first, so that none deadlocks."""
    Run.objects.select_for_update().values("pk").get(pk=run.pk)


@transaction.atomic
def move(run: Run, old: Sequence[str], new: str, **values: Any) -> bool:
    """False if someone else moved it first."""
    if not Run.objects.filter(pk=run.pk, state__in=old).update(state=new, **values):
        return False
    run.refresh_from_db(fields=["state", *values])
    Event.objects.create(run=run, state=new)
    if not run.active:
        # Which stops any container of this run at its next renewal.
        Part.objects.filter(run=run, pending=True).update(pending=False, **FREE)
        announce(run)
    return True


@transaction.atomic
def fail(run: Run, reason: Reason, detail: str = "", *, model_started: bool = True) -> None:
    tainted = run.tainted and model_started
    detail = detail.replace("\0", "\ufffd").encode(errors="replace").decode()[:5000]
    if not move(
        run, Run.ACTIVE, Run.State.FAILED, reason=reason, detail=detail, tainted=tainted, **FREE
    ):
        return
    ours = reason == Reason.PLATFORM
    _charge(run, Submission.Charge.FREE if ours else Submission.Charge.FAILURE)
    if tainted and not ours and run.purpose != Run.Purpose.MEMBER:
        _rehearse(run)


@transaction.atomic
def cancel(run: Run) -> bool:
    if move(run, [Run.State.WAITING], Run.State.CANCELLED):
        _charge(run, Submission.Charge.FREE)
        return True
    # Progress already told the team something of the hidden set.
    if move(run, Run.ACTIVE, Run.State.CANCELLED, **FREE):
        _charge(run, Submission.Charge.FAILURE)
        return True
    return False


def _charge(run: Run, charge: str) -> None:
    """Only the run that the team asked for costs it anything."""
    if run.purpose != Run.Purpose.ENTRY:
        return
    Submission.objects.filter(pk=run.submission_id).update(charge=charge)
    if charge == Submission.Charge.FREE:
        ExtraTry.objects.filter(submission=run.submission_id).update(submission=None)


def _rehearse(run: Run) -> None:
    shown = run.round.task.datasets.exclude(access=Access.HIDDEN).filter(truth__isnull=False)
    if (sample := shown.first()) and sample.truth:
        cases = min(SAMPLE_CASES, sample.truth.count)
        _create(run.submission, run.round, Run.Purpose.REHEARSAL, sample.truth, cases)
