"""What an organiser decides about a team."""

from django.db import transaction

from snellen_evaluator.errors import InputError, printable
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round, Team
from snellen_platform.leaderboards.standings import refresh
from snellen_platform.submissions import finals, lifecycle
from snellen_platform.submissions.models import ExtraTry, Run, Submission
from snellen_platform.teams import joining
from snellen_platform.teams.models import Departure

State = Team.State


@transaction.atomic
def approve(viewer: Viewer, team: Team) -> None:
    _move(viewer, team, [State.WAITING], State.APPROVED)
    viewer.record(f"Approved the team {team}.")


@transaction.atomic
def decline(viewer: Viewer, team: Team) -> None:
    """The team is gone, and its members may ask again."""
    _move(viewer, team, [State.WAITING], State.WAITING)
    viewer.record(f"Declined the team {team}.")
    for membership in team.memberships.all():
        joining.remove(viewer, membership)


@transaction.atomic
def disqualify(viewer: Viewer, team: Team, reason: str) -> None:
    """The team is told the reason. Its entries are kept, off the leaderboards."""
    if not (reason := printable(reason).strip()):
        raise InputError("Give a reason. The team will see it.")
    _move(viewer, team, [State.WAITING, State.APPROVED], State.DISQUALIFIED, reason)
    _refresh(viewer, team)
    viewer.record(f"Disqualified the team {team}: {reason}")


@transaction.atomic
def reinstate(viewer: Viewer, team: Team) -> None:
    _move(viewer, team, [State.DISQUALIFIED], State.APPROVED)
    _refresh(viewer, team)
    for test in viewer.rounds().filter(frozen_at__isnull=False):
        _run_missed_final(team, test)
    viewer.record(f"Reinstated the team {team}.")


def _run_missed_final(team: Team, test: Round) -> None:
    """A team that was out when finals were fixed has none."""
    if test.runs.filter(submission__team=team, purpose=Run.Purpose.FINAL).exists():
        return
    source = test.task.rounds.get(phase=test.phase.follows_id or 0)
    if pk := finals.finals(source, team).get(team.pk):
        source.submissions.filter(team=team).update(is_final=False)
        source.submissions.filter(pk=pk).update(is_final=True)
        lifecycle.start(Submission.objects.get(pk=pk), test, Run.Purpose.FINAL)


@transaction.atomic
def grant_try(viewer: Viewer, team: Team, round: Round) -> ExtraTry:
    """One submission beyond the quota. It does not move the deadline."""
    viewer.require_organiser()
    if round.phase.follows_id or round.phase.has_closed:
        raise InputError(f"{round.phase} takes no uploads, so an extra try would be of no use.")
    viewer.record(f"Granted {team} an extra try in {round}.")
    return team.extra_tries.create(round=round)


@transaction.atomic
def release(viewer: Viewer, departure: Departure) -> None:
    """Let someone who left a team that had competed join or found another."""
    viewer.require_organiser()
    if team := departure.bound_to:
        team.challenge.departures.filter(user=departure.user).update(bound_to=None)
        viewer.record(f"Released {departure.user}, who had left {team}, to join another team.")


def _move(viewer: Viewer, team: Team, old: list[str], new: str, reason: str = "") -> None:
    viewer.require_organiser()
    moved = viewer.challenge.teams.filter(pk=team.pk, state__in=old).update(
        state=new, reason=reason
    )
    team.refresh_from_db()
    if not moved:
        raise InputError(f"That cannot be done: {team} is {team.get_state_display().lower()}.")


def _refresh(viewer: Viewer, team: Team) -> None:
    # By dataset, since each refresh locks one.
    for round in viewer.rounds().filter(pk__in=team.entries.values("round")).order_by("dataset"):
        refresh(round)
