"""Whether an upload may enter a round. The page, the API and the client all ask here."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from snellen_evaluator.challenge.spec import Role
from snellen_evaluator.errors import InputError, count, one_line
from snellen_evaluator.sandbox.forms import Form, form_of
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round, Team
from snellen_platform.submissions import lifecycle
from snellen_platform.submissions.models import ExtraTry, Run, Submission
from snellen_platform.uploads.store import require_size
from snellen_platform.work import blobs

DAY = timedelta(days=1)


class Repeated(InputError):
    def __init__(self, earlier: Submission) -> None:
        super().__init__(f"This very file is already submitted, as “{earlier}”. It cost no try.")
        self.earlier = earlier


@dataclass(frozen=True)
class Quota:
    # None where there is no limit.
    left: int | None
    # Why there is none left.
    refusal: str = ""


def admit(
    viewer: Viewer, round: Round, path: Path, *, file_name: str, name: str = ""
) -> Submission:
    """Store and queue an upload, which may be moved from `path`. Raises InputError."""
    if refusal := why_closed(viewer, round):
        raise InputError(refusal)
    require_size(size := path.stat().st_size)
    file_name = one_line(file_name)[-255:]
    form = form_of(path, name=file_name)
    if form == Form.PREDICTIONS and round.dataset.hidden and not viewer.is_organiser:
        raise InputError(
            f"{file_name} is neither a zip with a model.py nor a container image. The images of "
            "this phase are hidden, so it takes a model and no prediction file."
        )
    digest = blobs.digest_of(path)
    # Before storing, so that a refused file takes no room; and again below, under the lock.
    _require_allowed(viewer, round, digest)
    blobs.put(path, digest=digest)
    with transaction.atomic():
        if viewer.team:
            Team.objects.select_for_update().get(pk=viewer.team.pk)
        extra = _require_allowed(viewer, round, digest)
        submission = Submission.objects.create(
            round=round,
            team=viewer.team,
            uploader=viewer.user,
            name=(one_line(name) or PurePosixPath(file_name).stem or "Unnamed")[:100],
            form=form,
            file=digest,
            file_name=file_name,
            size=size,
            is_baseline=viewer.team is None,
        )
        if extra:
            extra.submission = submission
            extra.save()
        if viewer.is_organiser:
            viewer.record(f"Submitted the baseline “{submission}” to {round}.")
        lifecycle.start(submission, round, Run.Purpose.ENTRY)
    return submission


def why_closed(viewer: Viewer, round: Round) -> str:
    phase = round.phase
    if round.dataset.truth is None:
        return "The organisers have not yet uploaded the data of this phase."
    if viewer.is_organiser:
        return ""
    if viewer.team is None:
        return "Only teams submit. Join the challenge first."
    if viewer.team.state == Team.State.WAITING:
        return "An organiser has yet to approve your team."
    if viewer.team.state == Team.State.DISQUALIFIED:
        return f"Your team is disqualified: {viewer.team.reason}"
    if phase.role == Role.TEST:
        return f"This phase takes no uploads. It runs your final entry from {phase.follows}."
    if phase.opens and not phase.has_opened:
        return f"This phase opens on {_when(phase.opens)}."
    if phase.closes and phase.has_closed:
        return f"This phase closed on {_when(phase.closes)}."
    # A score here would tell a team its embargoed one, or let it tune on the test set.
    tests = round.dataset.rounds.filter(phase__role=Role.TEST)
    if tests.filter(phase__embargoed=True).exists() or tests.filter(frozen_at=None).exists():
        return "This phase opens once the test results are published."
    return ""


def quota(team: Team, round: Round) -> Quota:
    phase, since = round.phase, timezone.now() - DAY
    counted = team.submissions.filter(round=round, extra_try=None)
    tries = counted.filter(charge=Submission.Charge.TRY)
    failures = counted.filter(charge=Submission.Charge.FAILURE, created_at__gt=since)
    left = []
    if phase.total_limit is not None:
        left.append(phase.total_limit - tries.count())
        if left[-1] <= 0:
            return Quota(0, f"This phase allows a team {count(phase.total_limit, 'submission')}.")
    if phase.daily_limit is not None:
        today = tries.filter(created_at__gt=since)
        left.append(phase.daily_limit - today.count())
        if left[-1] <= 0:
            return _for_today(count(phase.daily_limit, "submission"), today, phase.daily_limit)
    if phase.daily_failure_limit is not None and failures.count() >= phase.daily_failure_limit:
        limit = phase.daily_failure_limit
        return _for_today(count(limit, "failed run"), failures, limit)
    return Quota(min(left, default=None))


def unspent_tries(team: Team, round: Round) -> QuerySet[ExtraTry]:
    return team.extra_tries.filter(round=round, submission=None)


def require_quota(viewer: Viewer, round: Round) -> ExtraTry | None:
    """The extra try that the next submission would spend, if it needs one."""
    if viewer.team is None or not (refusal := quota(viewer.team, round).refusal):
        return None
    if extra := unspent_tries(viewer.team, round).first():
        return extra
    raise InputError(refusal)


def _require_allowed(viewer: Viewer, round: Round, digest: str) -> ExtraTry | None:
    same = round.submissions.filter(team=viewer.team, file=digest, withdrawn=False)
    if earlier := same.filter(run__state__in=[*Run.ACTIVE, Run.State.FINISHED]).first():
        raise Repeated(earlier)
    return require_quota(viewer, round)


def _for_today(allowed: str, recent: QuerySet[Submission], limit: int) -> Quota:
    refusal = f"This phase allows a team {allowed} in 24 hours."
    times = list(recent.order_by("-created_at").values_list("created_at", flat=True)[:limit])
    return Quota(0, f"{refusal} Try again on {_when(times[-1] + DAY)}." if times else refusal)


def _when(moment: datetime) -> str:
    return f"{moment.day} {moment:%b %Y at %H:%M} UTC"
