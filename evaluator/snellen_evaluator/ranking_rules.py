"""Would another rule have crowned another entry? challengeR's five, on per-case metrics."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from snellen_evaluator.comparison import ALPHA, holm, upper_tail
from snellen_evaluator.kinds.rules import CaseStats, Rules
from snellen_evaluator.ranking import DECIMALS, ranks
from snellen_evaluator.resampling import Floats, ratio
from snellen_evaluator.scoring import Record

RULES = {
    "mean_then_rank": "Mean",
    "median_then_rank": "Median",
    "rank_then_mean": "Mean rank",
    "test_then_rank_none": "Rivals beaten",
    "test_then_rank_holm": "Rivals beaten (Holm)",
}


class Place(Record):
    value: float
    rank: int


class RankedEntry(Record):
    name: str
    places: tuple[Place, ...]  # In the order of `RULES`.


class RuleRanking(Record):
    key: str
    title: str
    rules: tuple[str, ...] = tuple(RULES.values())
    entries: tuple[RankedEntry, ...]  # By the first rule.


def other_rankings(rules: Rules[Any], entries: Mapping[str, CaseStats]) -> list[RuleRanking]:
    """One table per metric that has a value for each case; none if the kind has no such metric."""
    if len(entries) < 2:
        return []
    per_entry = [rules.case_metrics(stats) for stats in entries.values()]
    rankings = []
    for metric in map(rules.metric, per_entry[0]):
        values = np.array([each[metric.key] for each in per_entry])
        by_rule = rank_by_rules(values, lower_is_better=metric.lower_is_better).values()
        rows = zip(entries, zip(*by_rule, strict=True), strict=True)
        ranked = [RankedEntry(name=name, places=places) for name, places in rows]
        ranked.sort(key=lambda entry: entry.places[0].rank)
        rankings.append(RuleRanking(key=metric.key, title=metric.title, entries=tuple(ranked)))
    return rankings


def rank_by_rules(values: Floats, *, lower_is_better: bool) -> dict[str, list[Place]]:
    """`values` has a row per entry and a column per case."""
    p = _wilcoxon(-values if lower_is_better else values)
    rivals = len(values) - 1
    aggregates = (
        (values.mean(axis=1), lower_is_better),
        (np.median(values, axis=1), lower_is_better),
        (ranks(values.T, lower_is_better=lower_is_better).mean(axis=0), True),
        ((p < ALPHA).sum(axis=1) / rivals, False),
        ((holm(p.ravel()).reshape(p.shape) < ALPHA).sum(axis=1) / rivals, False),
    )
    return {
        rule: [
            Place(value=value, rank=rank)
            for value, rank in zip(
                row.tolist(), ranks(row[None], lower_is_better=low)[0].tolist(), strict=True
            )
        ]
        for rule, (row, low) in zip(RULES, aggregates, strict=True)
    }


def _wilcoxon(values: Floats) -> Floats:
    """One-sided signed-rank p values that the row's entry is above the column's."""
    p = np.full((len(values),) * 2, np.nan)
    for i in range(len(values) - 1):
        difference = (values[i] - values[i + 1 :]).round(DECIMALS)
        size = np.where(difference == 0, np.nan, np.abs(difference))
        used = np.count_nonzero(difference, axis=1, keepdims=True)
        # A tie's mid-rank lies halfway between its ranks from either end.
        middle = (
            ranks(size, lower_is_better=True) + used + 1 - ranks(size, lower_is_better=False)
        ) / 2
        signed = np.sign(difference) * middle
        excess, spread = signed.sum(axis=1) / 2, np.sqrt((signed**2).sum(axis=1)) / 2
        p[i, i + 1 :] = upper_tail(ratio(excess - 0.5, spread))
        p[i + 1 :, i] = upper_tail(ratio(-excess - 0.5, spread))
    return p
