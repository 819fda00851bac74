"""A scoring worker's job: turn a run's answers, or an uploaded file, into an entry."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from snellen_evaluator.cases import Case
from snellen_evaluator.errors import InputError
from snellen_evaluator.sandbox.job import questions
from snellen_evaluator.sandbox.reasons import Reason
from snellen_platform.challenges import versions
from snellen_platform.leaderboards.models import Entry
from snellen_platform.leaderboards.scoring import prepare, publish
from snellen_platform.submissions import lifecycle
from snellen_platform.submissions.models import Run, Submission
from snellen_platform.submissions.sharding import seconds_as_one
from snellen_platform.work import leases


def claim() -> leases.Lease[Run] | None:
    related = ("submission", "truth__images", "round__task__challenge", "round__dataset__truth")
    return leases.claim(Run.objects.filter(state=Run.State.SCORING).select_related(*related))


def do(lease: leases.Lease[Run]) -> None:
    run, version = lease.row, lease.row.round.dataset.truth
    assert version
    entry = _entry(run)
    try:
        answers = _answers(run, versions.cases_of(version.cases).cases)
    except InputError as error:
        if run.submission.runnable:  # Its answers were checked when it gave them.
            raise
        with transaction.atomic():
            lease.finish()
            lifecycle.fail(run, Reason.ANSWERS, str(error), model_started=False)
        return
    score = prepare(entry, version, answers)
    with transaction.atomic():
        # It may have been withdrawn, or made a baseline, meanwhile.
        submission = Submission.objects.select_for_update().get(pk=run.submission_id)
        lease.finish()
        entry.kind = Entry.Kind.BASELINE if submission.is_baseline else Entry.Kind.MODEL
        entry.listed = run.purpose != Run.Purpose.MEMBER and not submission.withdrawn
        if run.purpose == Run.Purpose.RERUN:
            earlier = Entry.objects.filter(round=run.round, run__submission=submission)
            entry.listed &= not earlier.exists() or earlier.filter(listed=True).exists()
            earlier.update(listed=False)
        publish(entry, score)
        lifecycle.move(run, [Run.State.SCORING], Run.State.FINISHED, entry=entry)


def _entry(run: Run) -> Entry:
    submission, parts = run.submission, list(run.parts.defer("log"))
    seconds = seconds_as_one(parts) / run.truth.images.count
    return Entry(
        round=run.round,
        name=submission.name,
        team_id=submission.team_id,
        seconds_per_image=float(f"{seconds:.2g}") if parts else None,
        hardware=", ".join(sorted({part.hardware for part in parts}))[:200],
        submitted_at=submission.created_at,
    )


def _answers(run: Run, cases: Sequence[Case]) -> Any:
    rules, submission = run.round.task.rules, run.submission
    if not submission.runnable:
        asked = list(versions.cases_of(run.truth.cases).cases)
        given = versions.read_answers(rules, submission.file, asked, name=submission.file_name)
        return rules.gather([(asked, given)], cases)
    with versions.open_photos(run.truth.images) as photos:
        asked = [q.case for q in questions(versions.cases_of(run.truth.cases), (), photos)]
    shares = [(asked[part.start : part.stop], part.answers) for part in run.parts.defer("log")]
    pieces = [(own, versions.read_answers(rules, digest, own)) for own, digest in shares]
    return rules.gather(pieces, cases)
