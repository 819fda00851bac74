"""Each team's one entry for the test phase."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from snellen_evaluator.errors import InputError
from snellen_evaluator.sandbox.forms import Form
from snellen_platform.challenges.models import Phase, Round, Team
from snellen_platform.leaderboards.standings import best_first
from snellen_platform.submissions import lifecycle
from snellen_platform.submissions.models import Run, Submission


def finals(round: Round, team: Team | None = None) -> dict[int, int]:
    """By team, the submission that it picked or else its best runnable one."""
    entries = (
        round.entries.filter(listed=True, team__state=Team.State.APPROVED, kind="model")
        .exclude(run__submission__form=Form.PREDICTIONS)
        .filter(**{"team": team} if team else {})
    )
    submissions = dict(entries.values_list("pk", "run__submission"))
    best = {row["team"]: submissions[row["pk"]] for row in reversed(best_first(round, entries))}
    picked = entries.filter(run__submission__is_final=True)
    return best | dict(picked.values_list("team", "run__submission"))


def why_not_final(submission: Submission) -> str:
    round = submission.round
    if not round.task.rounds.filter(phase__follows=round.phase, frozen_at=None).exists():
        return "No test phase is waiting for a final entry from this phase."
    if round.phase.has_closed:
        return "The deadline has passed, so final entries are fixed."
    if not submission.runnable:
        return "A prediction file cannot run on the test set. Pick a bundle or an image."
    if submission.is_baseline or not round.entries.filter(run__submission=submission, listed=True):
        return "Only a team's finished submission that is not withdrawn can be final."
    return ""


@transaction.atomic
def pick(submission: Submission) -> None:
    Team.objects.select_for_update().get(pk=submission.team_id or 0)
    if refusal := why_not_final(submission):
        raise InputError(refusal)
    submission.round.submissions.filter(team=submission.team).update(is_final=False)
    Submission.objects.filter(pk=submission.pk).update(is_final=True)


def freeze_due() -> None:
    now = timezone.now()
    due = Round.objects.filter(
        Q(phase__opens=None) | Q(phase__opens__lte=now),
        phase__follows__closes__lte=now,
        dataset__truth__isnull=False,
        frozen_at=None,
    )
    for test in due:
        source = test.task.rounds.filter(phase=test.phase.follows_id or 0).first()
        # What was uploaded in time counts, however long the queue.
        if source and not source.runs.filter(state__in=Run.ACTIVE).exists():
            _freeze(test, source)


@transaction.atomic
def _freeze(test: Round, source: Round) -> None:
    # The deadline may have been put off meanwhile.
    if not Phase.objects.select_for_update().get(pk=source.phase_id).has_closed:
        return
    if not Round.objects.filter(pk=test.pk, frozen_at=None).update(frozen_at=timezone.now()):
        return
    chosen = Q(pk__in=finals(source).values())
    source.submissions.update(is_final=False)
    source.submissions.filter(chosen).update(is_final=True)
    baselines = Q(is_baseline=True, withdrawn=False, run__state=Run.State.FINISHED)
    for submission in source.submissions.filter(chosen | baselines).order_by("pk"):
        if submission.runnable:
            lifecycle.start(submission, test, Run.Purpose.FINAL)
