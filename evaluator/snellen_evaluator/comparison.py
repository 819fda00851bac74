"""Paired differences between entries, from the resamples that they share."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from snellen_evaluator.errors import count, some
from snellen_evaluator.kinds.rules import CaseStats, Rules
from snellen_evaluator.ranking import DECIMALS, Contender, contenders
from snellen_evaluator.resampling import Floats, Resamples, ratio
from snellen_evaluator.scoring import Estimate, Record, estimates, interval, optional, sample
from snellen_evaluator.text import decimal

ALPHA = 0.05


class Difference(Record):
    """The first entry minus the second."""

    difference: float | None
    low: float | None
    high: float | None
    p: float | None

    def in_words(self, p: float, called: str = "p") -> str:
        gap, low, high = (decimal(each, "+") for each in (self.difference, self.low, self.high))
        tail = "< 0.001" if p < 0.001 else f"= {p:.3f}"
        return f"difference {gap}, 95% CI {low} to {high}; {called} {tail}"


class Pair(Difference):
    """On the ranking score, with the better entry first. Holm's family is all pairs."""

    first: str
    second: str
    p_adjusted: float | None


class MetricComparison(Difference):
    """Its p value is not adjusted."""

    key: str
    title: str
    lower_is_better: bool
    first: Estimate
    second: Estimate


def compare(
    rules: Rules[Any], first: CaseStats, second: CaseStats, resamples: Resamples
) -> list[MetricComparison]:
    """Two entries on the score and on every metric that either has a value for."""
    samples = [sample(rules, stats, resamples.weights) for stats in (first, second)]
    ours, theirs = (np.array(list(each.values())) for each in samples)
    columns = map(optional, differences(ours - theirs))
    rows = zip(
        map(rules.metric, samples[0]), estimates(ours), estimates(theirs), *columns, strict=True
    )
    return [
        MetricComparison(
            key=metric.key,
            title=metric.title,
            lower_is_better=metric.lower_is_better,
            first=one,
            second=other,
            difference=difference,
            low=low,
            high=high,
            p=p,
        )
        for metric, one, other, difference, low, high, p in rows
        if metric.key == "score" or one.value is not None or other.value is not None
    ]


def all_pairs(entries: Mapping[str, Contender], *, lower_is_better: bool) -> list[Pair]:
    """Every pair of entries that have a score, the leader's first."""
    names, samples = contenders(entries, lower_is_better=lower_is_better)
    if len(names) < 2:
        return []
    columns = np.hstack([differences(samples[i] - samples[i + 1 :]) for i in range(len(names) - 1)])
    rows = zip(combinations(names, 2), *map(optional, (*columns, holm(columns[3]))), strict=True)
    return [
        Pair(first=a, second=b, difference=difference, low=low, high=high, p=p, p_adjusted=adjusted)
        for (a, b), difference, low, high, p, adjusted in rows
    ]


def first_place(pairs: Sequence[Pair]) -> str:
    """Whether the leader's lead is more than noise, in a sentence or two."""
    if not pairs:
        return ""
    leader = pairs[0].first
    own = [pair for pair in pairs if pair.first == leader]
    close = [pair.second for pair in own if pair.p_adjusted is None or pair.p_adjusted >= ALPHA]
    test, rivals = f"Holm-adjusted p < {ALPHA}", count(len(own), "rival")
    if not close:
        return f"{leader} is significantly ahead of every other ranked entry ({test})."
    return (
        f"First place is not settled: these data do not separate {leader} from {some(close)}. "
        f"It is significantly ahead of {len(own) - len(close)} of {rivals} ({test})."
    )


def differences(samples: Floats) -> Floats:
    """Rows of difference, low, high and p, from paired differences laid out as for `estimates`."""
    low, high = interval(samples)
    value, draws = samples[:, 0], samples[:, 1:]
    sound = ~np.isnan(low)
    centred = draws - draws.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.vecdot(centred, centred) / (draws.shape[1] - 1))
    if (gaps := sound & np.isnan(spread)).any():
        spread[gaps] = np.nanstd(draws[gaps], axis=1, ddof=1)
    # A difference that never varies cannot be tested, unless it is no difference at all.
    z = ratio(np.abs(value), np.where(spread.round(DECIMALS) == 0, 0, spread))
    z[value.round(DECIMALS) == 0] = 0
    return np.array([value, low, high, np.where(sound, 2 * upper_tail(z), np.nan)])


def upper_tail(z: Floats) -> Floats:
    """Of the standard normal distribution."""
    return np.array([math.erfc(value / math.sqrt(2)) / 2 for value in z.tolist()])


def holm(p: Floats) -> Floats:
    """Holm's step-down adjustment. Undefined (NaN) tests are not in the family."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
