"""Phases: their deadlines and quotas, and the publishing of test results."""

from datetime import datetime

from django.db import transaction
from django.db.models import ProtectedError, QuerySet, RestrictedError
from django.utils import timezone

from snellen_evaluator.challenge.spec import PhaseSpec, parse_spec
from snellen_evaluator.errors import InputError, count
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.importing import create_phase, document_of
from snellen_platform.challenges.models import Phase, Round
from snellen_platform.leaderboards.models import Entry
from snellen_platform.leaderboards.standings import best_first, refresh
from snellen_platform.organising.edits import edit
from snellen_platform.submissions.models import Run


@transaction.atomic
def add_phase(viewer: Viewer, slug: str, declared: PhaseSpec) -> Phase:
    viewer.require_organiser()
    document, slug = document_of(viewer.challenge), slug.lower()
    if slug in document["phases"]:
        raise InputError(f"There is already a phase called {slug}. Choose another name.")
    document["phases"][slug] = declared
    parse_spec(document, name="The schedule")
    phase = create_phase(viewer.challenge, slug, declared)
    viewer.record(f"Added the phase {phase}, on the {declared.dataset or slug} set.")
    return phase


@transaction.atomic
def delete_phase(viewer: Viewer, phase: Phase) -> None:
    viewer.require_organiser()
    if refusal := why_not_delete(_locked(phase)):
        raise InputError(refusal)
    viewer.record(f"Deleted the phase {phase}.")
    phase.delete()


def why_not_delete(phase: Phase) -> str:
    if phase.rounds.exclude(runs=None, entries=None).exists():
        return f"{phase} has entries, so it stays. Give it a deadline instead."
    if test := phase.tests.first():
        return f"{test} runs the final entries of {phase}. Delete that first."
    return "" if phase.challenge.phases.count() > 1 else "A challenge needs one phase."


@transaction.atomic
def change_phase(
    viewer: Viewer,
    phase: Phase,
    *,
    title: str,
    opens: datetime | None,
    closes: datetime | None,
    daily_limit: int | None,
    total_limit: int | None,
    daily_failure_limit: int | None,
    discard_finals: bool = False,
) -> None:
    """To reopen a phase whose finals are fixed, say `discard_finals`. None is no limit."""
    viewer.require_organiser()
    if opens and closes and closes <= opens:
        raise InputError("A phase must open before it closes.")
    phase = _locked(phase)
    edit(
        viewer,
        phase,
        f"the phase {phase}",
        title=title,
        opens=opens,
        closes=closes,
        daily_limit=daily_limit,
        total_limit=total_limit,
        daily_failure_limit=daily_failure_limit,
    )
    if phase.has_closed or not (frozen := frozen_tests(phase)):
        return
    if published := frozen.filter(phase__embargoed=False).first():
        raise InputError(
            f"The results of {published.phase} are public, so {phase} cannot open again: teams "
            "would pick their final entries knowing them. Add a post-challenge phase instead."
        )
    if not discard_finals:
        raise InputError(
            f"The final entries were fixed when {phase} closed. To open it again, agree to "
            "discard their test runs; finals then run afresh at the new deadline."
        )
    for test in frozen:
        _thaw(test)
    viewer.record(f"Opened {phase} again, and discarded the test runs of its final entries.")


def frozen_tests(phase: Phase) -> QuerySet[Round]:
    return Round.objects.filter(phase__follows=phase, frozen_at__isnull=False).order_by("dataset")


def _thaw(test: Round) -> None:
    if test.entries.filter(kind=Entry.Kind.ENSEMBLE).exists():
        raise InputError(f"Ensembles are built on the finals of {test}. Delete them first.")
    source = test.task.rounds.get(phase=test.phase.follows_id or 0)
    runs = test.runs.filter(submission__round=source)
    # Runs before entries, as a worker that is publishing one would lock them.
    entries = list(runs.select_for_update(of=["self"]).values_list("entry", flat=True))
    try:
        runs.delete()
        test.entries.filter(pk__in=entries).delete()
    except (ProtectedError, RestrictedError):
        raise InputError(f"Other results are built on the finals of {test}.") from None
    Round.objects.filter(pk=test.pk).update(frozen_at=None)
    refresh(test)
    # Freezing marked each default as picked, which would keep a better entry from replacing it.
    listed = source.entries.filter(listed=True, kind=Entry.Kind.MODEL, run__parts__isnull=False)
    best = {row["team"]: row["pk"] for row in reversed(best_first(source, listed))}
    source.submissions.filter(runs__entry__in=best.values()).update(is_final=False)


@transaction.atomic
def close_now(viewer: Viewer, phase: Phase) -> None:
    phase = _locked(phase)
    if not phase.takes_uploads:
        raise InputError(f"{phase} is not open.")
    edit(viewer, phase, f"the phase {phase}", closes=timezone.now())


@transaction.atomic
def publish(viewer: Viewer, phase: Phase) -> None:
    """Lift the embargo, for good."""
    viewer.require_organiser()
    if phase.follows:
        _locked(phase.follows)
    if refusal := why_not_publish(_locked(phase)):
        raise InputError(refusal)
    Phase.objects.filter(pk=phase.pk).update(embargoed=False)
    viewer.record(f"Published the results of {phase}.")


def why_not_publish(phase: Phase) -> str:
    if not phase.embargoed:
        return f"{phase} is under no embargo."
    if phase.follows:
        if not phase.follows.has_closed:
            return f"{phase.follows} has not closed, so the final entries have not run."
        due = phase.rounds.filter(task__rounds__phase=phase.follows, dataset__truth__isnull=False)
        if not due.exists():
            return f"{phase} has no data yet."
        if due.filter(frozen_at=None).exists():
            return "The final entries have not started yet."
    runs = Run.objects.filter(round__phase=phase, state__in=Run.ACTIVE)
    if active := runs.filter(purpose__in=[Run.Purpose.FINAL, Run.Purpose.RERUN]).count():
        return f"Waiting for {count(active, 'final run')}."
    return ""


def _locked(phase: Phase) -> Phase:
    return Phase.objects.select_for_update().get(pk=phase.pk)
