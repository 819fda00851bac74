"""What a team or an organiser can do to a submission. The page and the API both call these."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db import transaction

from snellen_evaluator.errors import InputError
from snellen_platform.challenges.access import Viewer
from snellen_platform.leaderboards.models import Entry
from snellen_platform.leaderboards.standings import refresh
from snellen_platform.submissions import finals, lifecycle
from snellen_platform.submissions.models import Run, Submission


@dataclass(frozen=True)
class Action:
    label: str
    # For the audit trail.
    past: str
    # Why this viewer cannot do it now, or "".
    refusal: Callable[[Viewer, Submission], str]
    perform: Callable[[Submission], None]


def act(viewer: Viewer, submission: Submission, name: str) -> None:
    """`submission` is one that the viewer may see. Raises InputError."""
    action = ACTIONS[name]
    with transaction.atomic():
        current = Submission.objects.select_for_update().get(pk=submission.pk)
        if refusal := action.refusal(viewer, current):
            raise InputError(refusal)
        action.perform(current)
        if viewer.is_organiser:
            owner = f" of {current.team}" if current.team else ""
            viewer.record(f"{action.past}: submission {current.pk}, “{current}”{owner}.")


def offered(viewer: Viewer, submission: Submission) -> dict[str, str]:
    return {name: a.label for name, a in ACTIONS.items() if not a.refusal(viewer, submission)}


def _cannot_cancel(viewer: Viewer, submission: Submission) -> str:
    runs = submission.runs.filter(state__in=Run.ACTIVE)
    if not runs.exists():
        return "It has already ended."
    if viewer.is_organiser or runs.filter(purpose=Run.Purpose.ENTRY).exists():
        return ""
    return "Only an organiser can cancel a run that your team did not start."


def _cancel(submission: Submission) -> None:
    for run in submission.runs.filter(state__in=Run.ACTIVE):
        lifecycle.cancel(run)


def _cannot_withdraw(viewer: Viewer, submission: Submission) -> str:
    if submission.withdrawn:
        return "It is already withdrawn."
    if not submission.runs.filter(entry__isnull=False).exists():
        return "It is on no leaderboard."
    if submission.round.phase.has_closed and not viewer.is_organiser:
        return "The phase has closed. Ask an organiser."
    return ""


def _withdraw(submission: Submission) -> None:
    Submission.objects.filter(pk=submission.pk).update(withdrawn=True, is_final=False)
    _change_entries(submission, listed=False)


def _organisers(refusal: Callable[[Submission], str]) -> Callable[[Viewer, Submission], str]:
    return lambda viewer, submission: (
        refusal(submission) if viewer.is_organiser else "Only an organiser can do that."
    )


def _cannot_rerun(submission: Submission) -> str:
    return "It is still running." if submission.runs.filter(state__in=Run.ACTIVE).exists() else ""


def _rerun(submission: Submission) -> None:
    lifecycle.start(submission, submission.round, Run.Purpose.RERUN)


def _cannot_rerun_final(submission: Submission) -> str:
    if not submission.runs.filter(purpose=Run.Purpose.FINAL).exists():
        return "It has not run on a test set."
    return _cannot_rerun(submission)


def _rerun_final(submission: Submission) -> None:
    for run in submission.runs.filter(purpose=Run.Purpose.FINAL):
        lifecycle.start(submission, run.round, Run.Purpose.RERUN)


def _cannot_mark(submission: Submission) -> str:
    return "It is already a baseline." if submission.is_baseline else ""


def _cannot_unmark(submission: Submission) -> str:
    return "" if submission.is_baseline and submission.team else "It is not a team's baseline."


def _set_baseline(submission: Submission, *, baseline: bool) -> None:
    Submission.objects.filter(pk=submission.pk).update(is_baseline=baseline)
    _change_entries(submission, kind=Entry.Kind.BASELINE if baseline else Entry.Kind.MODEL)


def _change_entries(submission: Submission, **values: object) -> None:
    entries = Entry.objects.filter(run__submission=submission)
    entries.update(**values)
    for round in {entry.round for entry in entries.select_related("round__task")}:
        refresh(round)


def _cannot_pick(viewer: Viewer, submission: Submission) -> str:
    if not viewer.competes:
        return "Only the team picks its final entry."
    return "It is already final." if submission.is_final else finals.why_not_final(submission)


ACTIONS = {
    "final": Action("Make this our final entry", "Made final", _cannot_pick, finals.pick),
    "cancel": Action("Cancel", "Cancelled", _cannot_cancel, _cancel),
    "withdraw": Action("Withdraw", "Withdrew", _cannot_withdraw, _withdraw),
    "rerun": Action("Run again", "Ran again", _organisers(_cannot_rerun), _rerun),
    "rerun-final": Action(
        "Run again on the test set",
        "Ran again on the test set",
        _organisers(_cannot_rerun_final),
        _rerun_final,
    ),
    "mark-baseline": Action(
        "Mark as a baseline",
        "Marked as a baseline",
        _organisers(_cannot_mark),
        lambda submission: _set_baseline(submission, baseline=True),
    ),
    "unmark-baseline": Action(
        "Rank it again",
        "No longer a baseline",
        _organisers(_cannot_unmark),
        lambda submission: _set_baseline(submission, baseline=False),
    ),
}
