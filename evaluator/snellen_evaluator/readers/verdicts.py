"""Each entry against the panel: the tests, and what they allow one to say."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from snellen_evaluator.comparison import ALPHA, Difference, differences, holm
from snellen_evaluator.kinds.rules import CaseStats, Metric, Rules
from snellen_evaluator.readers.inference import (
    Jackknife,
    Test,
    mann_whitney,
    obuchowski_rockette,
    one_sample_t,
)
from snellen_evaluator.resampling import Floats, Resamples, Weights
from snellen_evaluator.scoring import optional

Outcome = Literal["better", "worse", "unsettled", "undefined"]


class ReaderComparison(Difference):
    """The entry minus the readers' mean. Holm's family is all entries on all compared metrics."""

    entry: str
    metric: str
    title: str
    df: float | None  # None where the normal distribution or the bootstrap is used.
    p_adjusted: float | None
    mmac_p: float | None
    mmac_p_bonferroni: float | None
    outcome: Outcome
    non_inferior: bool | None  # None without a margin or an interval.
    verdict: str


def against_readers(
    rules: Rules[Any],
    entries: Mapping[str, CaseStats],
    readers: Mapping[str, CaseStats],
    resamples: Resamples,
    keys: Sequence[str],
    margin: float | None,
    called: str,
) -> list[ReaderComparison]:
    """All statistics are of the same cases."""
    if not entries:
        return []
    alone = len(readers) == 1
    weights = resamples.weights if alone else Jackknife.of(resamples.weights.unit)
    theirs = np.stack([_measure(rules, stats, weights, keys) for stats in readers.values()], 1)
    tests, mmac = [], []
    for stats in entries.values():
        gaps = _measure(rules, stats, weights, keys)[:, None] - theirs
        for key, gap in zip(keys, gaps, strict=True):
            tests.append(Test(*differences(gap)[:, 0]) if alone else obuchowski_rockette(gap))
            mmac.append(_mmac_p(rules, key, stats, list(readers.values()), gap[:, 0]))
    columns, mmac_p = np.array(tests).T, np.array(mmac)
    columns[np.isinf(columns)] = np.nan
    bonferroni = (mmac_p * np.count_nonzero(~np.isnan(mmac_p))).clip(max=1)
    rows = zip(*map(optional, (*columns, holm(columns[3]), mmac_p, bonferroni)), strict=True)
    whom = next(iter(readers)) if alone else f"the mean of the {len(readers)} {called}"
    found = []
    for (entry, key), row in zip(((e, k) for e in entries for k in keys), rows, strict=True):
        difference, low, high, p, df, adjusted, theirs_p, theirs_adjusted = row
        gap, metric = Difference(difference=difference, low=low, high=high, p=p), rules.metric(key)
        outcome, holds = _outcome(gap, adjusted, metric), _non_inferior(gap, metric, margin)
        sentences = [_sentence(entry, whom, metric, gap, adjusted, outcome)]
        if holds is not None:
            claim = "It is non-inferior" if holds else "Non-inferiority is not shown"
            sentences.append(f"{claim} at the declared margin of {margin:g}.")
        if alone:
            sentences.append("This speaks of that reader only.")
        found.append(
            ReaderComparison(
                **gap.model_dump(),
                entry=entry,
                metric=key,
                title=metric.title,
                df=df,
                p_adjusted=adjusted,
                mmac_p=theirs_p,
                mmac_p_bonferroni=theirs_adjusted,
                outcome=outcome,
                non_inferior=holds,
                verdict=" ".join(sentences),
            )
        )
    return found


def _measure(rules: Rules[Any], stats: CaseStats, weights: Weights, keys: Sequence[str]) -> Floats:
    measured = rules.measure(stats, weights, keys)
    undefined = np.full(weights.ways, np.nan)
    return np.array([measured.get(key, undefined) for key in keys])


def _mmac_p(
    rules: Rules[Any], key: str, entry: CaseStats, readers: Sequence[CaseStats], gaps: Floats
) -> float:
    reading = rules.reading()
    if values := reading.per_image:
        return mann_whitney(values(entry, key), np.array([values(each, key) for each in readers]))
    return one_sample_t(gaps) if reading.mmac_test else math.nan


def _outcome(gap: Difference, adjusted: float | None, metric: Metric) -> Outcome:
    if adjusted is None or gap.difference is None:
        return "undefined"
    if adjusted >= ALPHA:
        return "unsettled"
    return "better" if (gap.difference < 0) == metric.lower_is_better else "worse"


def _non_inferior(gap: Difference, metric: Metric, margin: float | None) -> bool | None:
    if margin is None or gap.low is None or gap.high is None:
        return None
    return gap.high < margin if metric.lower_is_better else gap.low > -margin


def _sentence(
    entry: str, whom: str, metric: Metric, gap: Difference, adjusted: float | None, outcome: Outcome
) -> str:
    # Acronyms keep their capitals.
    title = metric.title.lower() if metric.title[1:].islower() else metric.title
    title = title.replace(", ", " for ", 1)
    if adjusted is None:
        return (
            f"{entry} cannot be tested against {whom} on {title}: "
            "the difference is undefined or does not vary."
        )
    figures = gap.in_words(adjusted, "adjusted p")
    if outcome == "unsettled":
        # Otherwise an interval that excludes 0 would seem to contradict the sentence.
        by_adjustment = gap.p is not None and gap.p < ALPHA
        opening = "Once all the comparisons are allowed for, these" if by_adjustment else "These"
        return (
            f"{opening} data do not show whether {entry} is better or worse than {whom} "
            f"on {title} ({figures})."
        )
    return f"{entry} is {outcome} than {whom} on {title} ({figures})."
