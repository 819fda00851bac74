"""What follows from several entries' stored statistics. Each result is computed once."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from django.db.models import F

from snellen_evaluator.comparison import MetricComparison, Pair, all_pairs, compare, first_place
from snellen_evaluator.figures import Plot
from snellen_evaluator.hard_cases import HardCases, case_photo, hard_cases
from snellen_evaluator.kinds.rules import CaseStats
from snellen_evaluator.ranking import Contender, stability_plot
from snellen_evaluator.ranking_rules import RuleRanking, other_rankings
from snellen_evaluator.scoring import Record
from snellen_evaluator.subgroups import Subgroups, subgroup_columns, subgroups
from snellen_platform.challenges import versions
from snellen_platform.challenges.models import Round, TruthVersion
from snellen_platform.leaderboards.models import Entry, Score
from snellen_platform.leaderboards.scoring import answers_of, resamples_of, stats_of
from snellen_platform.work import blobs

Result = TypeVar("Result", bound=Record)
Field = Mapping[str, Score]

# Pairs are kept for the leader and among this many. Holm's family is still every pair.
LEADERS = 12


class Ranking(Record):
    first_place: str
    pairs: tuple[Pair, ...]
    tested: int
    other_rules: tuple[RuleRanking, ...]


class Comparison(Record):
    metrics: tuple[MetricComparison, ...]


def field_of(round: Round) -> dict[str, Score]:
    """The ranked entries' scores by team name, best first."""
    ranked = Score.objects.filter(entry__standing__round=round, entry__standing__rank__isnull=False)
    current = ranked.filter(entry__score=F("pk")).order_by("entry__standing__position")
    scores = current.select_related("entry__team", "truth").defer("metrics", "draws")
    return {str(score.entry.team): score for score in scores}


def source(field: Field) -> tuple[object, ...]:
    """Names all that a result depends on."""
    return tuple((n, s.stats, s.truth.digest, s.rules_digest, s.seed) for n, s in field.items())


def ranking(round: Round, field: Field) -> Ranking:
    def make() -> Ranking:
        rules = round.task.rules
        pairs = all_pairs(_contenders(field), lower_is_better=rules.metric("score").lower_is_better)
        leaders = list(field)[:LEADERS]
        has_case_metrics = rules.case_metrics(stats_of(field[leaders[0]]))
        return Ranking(
            first_place=first_place(pairs),
            pairs=tuple(p for p in pairs if p.first == leaders[0] or p.second in leaders),
            tested=len(pairs),
            other_rules=tuple(other_rankings(rules, _stats(field)) if has_case_metrics else ()),
        )

    return _once(Ranking, source(field), make)


def stability(round: Round, field: Field) -> Plot:
    lower = round.task.rules.metric("score").lower_is_better
    return stability_plot(_contenders(field), lower_is_better=lower)


def comparison(round: Round, first: Score, second: Score) -> Comparison:
    def make() -> Comparison:
        stats = stats_of(first), stats_of(second)
        return Comparison(metrics=tuple(compare(round.task.rules, *stats, resamples_of(first))))

    return _once(Comparison, source({"first": first, "second": second}), make)


@lru_cache(maxsize=64)
def group_columns(cases: str) -> list[str]:
    return subgroup_columns(versions.cases_of(cases))


def groups(round: Round, score: Score, column: str) -> Subgroups:
    def make() -> Subgroups:
        truth = versions.cases_of(score.truth.cases)
        return subgroups(round.task.rules, truth, stats_of(score), resamples_of(score), column)

    return _once(Subgroups, source({column: score}), make)


def hardest(round: Round, field: Field) -> HardCases:
    def make() -> HardCases:
        truth = versions.cases_of(next(iter(field.values())).truth.cases)
        return hard_cases(round.task.rules, truth, _stats(field), limit=500)

    return _once(HardCases, source(field), make)


def photo(round: Round, field: Field, index: int) -> bytes:
    """A case's JPEG, with the truth and the teams' answers on it where they can be drawn."""
    rules, version = round.task.rules, next(iter(field.values())).truth

    def make() -> bytes:
        truth = versions.read_truth(rules, version)
        drawn = list(field.values())[:LEADERS] if rules.overlay_legend else []
        answers = [_answers(score.entry, score.entry.predictions, version) for score in drawn]
        with versions.open_photos(version.images) as photos:
            return case_photo(rules, truth, answers, index, photos.pixels(truth.cases[index].image))

    return blobs.derived(("photo", index, *source(field)), make)


@lru_cache(maxsize=LEADERS)
def _answers(entry: Entry, predictions: str, version: TruthVersion) -> Any:
    """A page of photos draws the same entries' masks on each."""
    return answers_of(entry, version)


def _once(kind: type[Result], key: tuple[object, ...], make: Callable[[], Result]) -> Result:
    stored = blobs.derived((kind.__name__, *key), lambda: make().model_dump_json().encode())
    return kind.model_validate_json(stored)


def _stats(field: Field) -> dict[str, CaseStats]:
    return {name: stats_of(score) for name, score in field.items()}


def _contenders(field: Field) -> dict[str, Contender]:
    wanted = Score.objects.filter(pk__in=[score.pk for score in field.values()])
    draws = dict(wanted.values_list("pk", "draws"))
    return {name: (s.value, np.frombuffer(draws[s.pk], "<f8")) for name, s in field.items()}
