"""Find the best ensemble: select on the validation round, and report on the test round."""

from collections import Counter
from collections.abc import Mapping

from django.db import transaction
from django.db.models import Q

from snellen_evaluator.ensembles.greedy import Selection, searchable, select
from snellen_evaluator.errors import InputError, count
from snellen_evaluator.sandbox.forms import Form
from snellen_evaluator.sandbox.reasons import Reason
from snellen_platform.challenges import versions
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round
from snellen_platform.ensembles import building
from snellen_platform.ensembles.choosing import Choice, eligible, load, named, validation_of
from snellen_platform.ensembles.models import Ensemble, Search
from snellen_platform.leaderboards import scoring
from snellen_platform.leaderboards.models import Entry
from snellen_platform.leaderboards.standings import best_first
from snellen_platform.submissions import lifecycle
from snellen_platform.submissions.models import Run
from snellen_platform.work import chores

MAX_CANDIDATES = 20
PER_TEAM = 2


def why_not(round: Round) -> str:
    if not (source := validation_of(round)):
        return "The search reports on a test phase. Start it from there."
    if not round.dataset.truth:
        return "The test set has not been uploaded yet."
    if len(_candidates(source, set())) < 2:
        return (
            f"The search needs two teams' entries in {source.phase} that can run on the test set. "
            "A prediction file cannot."
        )
    return ""


@transaction.atomic
def start(viewer: Viewer, round: Round, method: str = "") -> Search:
    """With no `method`, each is tried. The row is deleted once the ensemble is published."""
    viewer.require_organiser()
    assert viewer.user
    if method not in ("", *searchable(round.task.rules)):
        raise InputError(f"The search can use {', '.join(searchable(round.task.rules))}.")
    if refusal := why_not(round):
        raise InputError(refusal)
    Round.objects.select_for_update().get(pk=round.pk)
    for earlier in Search.objects.filter(round=round):
        if not earlier.problem:
            raise InputError("A search is already under way.")
        earlier.delete()
    search = Search.objects.create(round=round, user=viewer.user, method=method)
    viewer.record(f"Started the search for the best ensemble of {round}.")
    _queue(search)
    return search


@transaction.atomic
def stop(viewer: Viewer, round: Round) -> None:
    viewer.require_organiser()
    if Search.objects.filter(round=round).delete()[0]:
        for run in round.runs.filter(purpose=Run.Purpose.MEMBER, state__in=Run.ACTIVE):
            lifecycle.cancel(run)
        viewer.record(f"Stopped the search for the best ensemble of {round}.")


def resume_due() -> None:
    """For the sweep: hand back to a worker each search whose round has no more runs under way."""
    for search in Search.objects.filter(waiting=True).exclude(round__runs__state__in=Run.ACTIVE):
        with transaction.atomic():
            if Search.objects.filter(pk=search.pk, waiting=True).update(waiting=False):
                _queue(search)


def _queue(search: Search) -> None:
    search.chore = chores.start("Finding the best ensemble", step, owner=None, pk=search.pk)
    search.save(update_fields=["chore"])


def step(pk: int) -> None:
    """Select, and then either publish or leave the search waiting for its members' runs."""
    if not (search := Search.objects.filter(pk=pk).first()):
        return
    round, source = search.round, validation_of(search.round)
    assert source
    failed = _failed(search)
    candidates = named(load(_candidates(source, failed)))
    if len(candidates) < 2:
        raise InputError(
            f"Fewer than two candidates are left: {len(failed)} did not finish on the test set."
        )
    found = _select(source, candidates, search.method)
    submissions = [candidates[name].run.submission for name in found.members]
    with transaction.atomic():
        if not Search.objects.select_for_update().filter(pk=pk).first():
            return
        runs = round.runs.filter(submission__in=submissions).exclude(purpose=Run.Purpose.REHEARSAL)
        have = dict(runs.filter(entry__isnull=False).values_list("submission", "entry"))
        if lacking := [each for each in submissions if each.pk not in have]:
            for submission in lacking:
                if not runs.filter(submission=submission, state__in=Run.ACTIVE).exists():
                    lifecycle.start(submission, round, Run.Purpose.MEMBER)
            Search.objects.filter(pk=pk).update(waiting=True)
            return
    selection = (
        f"The members{'' if search.method else ' and the method'} were selected greedily from "
        f"{len(candidates)} entries on the {source.phase} phase, where the ensemble scored "
        f"{found.score:.3f}."
    )
    if failed:
        selection += (
            f" {count(len(failed), 'submission')} did not finish on this set and took no part."
        )
    members = load(have[each.pk] for each in submissions)
    optimistic, whom = source.dataset_id == round.dataset_id, f"{len(members)} selected entries"
    choice = Choice(Ensemble.Chosen.SEARCH, members, optimistic, selection, whom)
    viewer = Viewer(round.task.challenge, search.user, "organiser")
    building.build(viewer, round, choice, str(found.recipe))
    Search.objects.filter(pk=pk).delete()


def _failed(search: Search) -> set[int]:
    """Submissions that did not finish on the test set. Unless by their own fault, each search
    gives them one more try."""
    runs = search.round.runs.exclude(purpose=Run.Purpose.REHEARSAL)
    own_fault = Q(state=Run.State.FAILED) & ~Q(reason=Reason.PLATFORM)
    ended = runs.filter(own_fault | Q(created_at__gte=search.created_at))
    sound = runs.filter(Q(entry__isnull=False) | Q(state__in=Run.ACTIVE)).values("submission")
    return set(ended.exclude(submission__in=sound).values_list("submission", flat=True))


def _candidates(source: Round, failed: set[int]) -> list[int]:
    entries = eligible(source).filter(kind=Entry.Kind.MODEL, run__isnull=False)
    entries = entries.exclude(run__submission__form=Form.PREDICTIONS)
    taken, pks = Counter[int](), []
    for row in best_first(source, entries.exclude(run__submission__in=failed)):
        taken[row["team"]] += 1
        if taken[row["team"]] <= PER_TEAM:
            pks.append(row["pk"])
    return pks[:MAX_CANDIDATES]


def _select(source: Round, candidates: Mapping[str, Entry], method: str) -> Selection:
    rules, version = source.task.rules, source.dataset.truth
    assert version
    truth = versions.read_truth(rules, version)
    answers = {name: scoring.answers_of(each, version) for name, each in candidates.items()}
    return select(rules, truth, answers, [method] if method else searchable(rules))
