"""Which entries become members, and whether choosing them flatters the ensemble."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from snellen_evaluator.errors import InputError, count, some
from snellen_platform.challenges.models import Round, Team
from snellen_platform.ensembles.models import Ensemble
from snellen_platform.leaderboards.models import Entry
from snellen_platform.leaderboards.standings import best_first
from snellen_platform.submissions.finals import finals


@dataclass(frozen=True)
class Choice:
    chosen: str
    members: Sequence[Entry]
    # The scores on the set that will judge the ensemble had a say.
    optimistic: bool
    selection: str
    # To follow the method in the ensemble's name.
    whom: str


def eligible(round: Round) -> QuerySet[Entry]:
    """The models and baselines that are not withdrawn."""
    entries = round.entries.filter(listed=True, kind__in=[Entry.Kind.MODEL, Entry.Kind.BASELINE])
    return entries.exclude(team__state=Team.State.DISQUALIFIED)


def in_order(round: Round, entries: QuerySet[Entry], limit: int | None = None) -> list[Entry]:
    """The best first."""
    return load(row["pk"] for row in best_first(round, entries)[:limit])


def load(pks: Iterable[int]) -> list[Entry]:
    wanted, related = list(pks), ("team", "score", "answered", "round__task")
    found = Entry.objects.select_related(*related).defer("score__draws").in_bulk(wanted)
    return [found[pk] for pk in wanted if pk in found]


def named(members: Sequence[Entry]) -> dict[str, Entry]:
    taken = Counter(map(str, members))
    return {f"{each}" if taken[str(each)] == 1 else f"{each} #{each.pk}": each for each in members}


def validation_of(round: Round) -> Round | None:
    """Where a test round's entries came from."""
    return round.task.rounds.filter(phase=round.phase.follows_id or 0).first()


def choose(round: Round, chosen: str, *, entries: Iterable[int] = (), top: int = 3) -> Choice:
    """`entries` are the ticked ones, and `top` is how many teams."""
    if chosen == Ensemble.Chosen.TICKED:
        return _ticked(round, set(entries))
    if chosen == Ensemble.Chosen.TOP:
        return _top(round, top)
    if chosen == Ensemble.Chosen.FINALS:
        return _finals(round)
    raise InputError("Choose the members by ticked, top or finals.")


def _ticked(round: Round, pks: set[int]) -> Choice:
    offered = dict(eligible(round).values_list("pk", "kind"))
    if unknown := pks - offered.keys():
        raise InputError(
            f"Entry {some(map(str, sorted(unknown)))} cannot be a member. "
            "Members are this round's models and baselines that are not withdrawn."
        )
    members = in_order(round, eligible(round).filter(pk__in=pks))
    models = {pk for pk, kind in offered.items() if kind == Entry.Kind.MODEL}
    if everyone := pks in (models, set(offered)):
        selection = (
            f"The members are all the {'models' if pks == models else 'entries'} on this set."
        )
    else:
        selection = (
            "The members were ticked by an organiser who could see their scores on this set."
        )
    return Choice(Ensemble.Chosen.TICKED, members, not everyone, selection, f"{len(pks)} entries")


def _top(round: Round, top: int) -> Choice:
    source = validation_of(round) or round
    ranked = round.entries.filter(standing__rank__isnull=False)
    if source == round:
        pks = [row["pk"] for row in best_first(round, ranked)]
    else:
        # Only what has already run here counts, each by the score that it had there.
        here = dict(ranked.values_list("run__submission", "pk"))
        earlier = eligible(source).filter(run__submission__in=here)
        there = dict(earlier.values_list("pk", "run__submission"))
        pks = list(dict.fromkeys(here[there[row["pk"]]] for row in best_first(source, earlier)))
    if not 2 <= top <= len(pks):
        raise InputError(
            f"The top {top} cannot be taken: this round has {count(len(pks), 'ranked team')}, "
            "and an ensemble needs two or more."
        )
    selection = (
        f"The members are one entry each of the top {top} teams of the {source.phase} phase."
    )
    optimistic = source.dataset_id == round.dataset_id
    return Choice(Ensemble.Chosen.TOP, load(pks[:top]), optimistic, selection, f"the top {top}")


def _finals(round: Round) -> Choice:
    source = validation_of(round)
    if source:
        entries = eligible(round).filter(standing__isnull=False, kind=Entry.Kind.MODEL)
    else:
        entries = eligible(round).filter(run__submission__in=finals(round).values())
    if len(members := in_order(round, entries)) < 2:
        raise InputError(
            "Fewer than two teams have a final entry here. A prediction file cannot be final."
        )
    # A final entry is a team's best or its pick, on the set that it was submitted to.
    optimistic = (source or round).dataset_id == round.dataset_id
    selection = "The members are each team's final entry."
    return Choice(Ensemble.Chosen.FINALS, members, optimistic, selection, "all finals")
