"""How well readers agree with each other. It needs no truth."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.resampling import Weights
from snellen_evaluator.scoring import Estimate, Record, estimates, optional


class Figure(Record):
    title: str
    estimate: Estimate


class ReaderPair(Record):
    first: str
    second: str
    values: tuple[float | None, ...]  # One for each of `Agreement.metrics`.


class Agreement(Record):
    # The whole panel's coefficient, if the kind has one, then each metric's mean over all pairs.
    overall: tuple[Figure, ...]
    metrics: tuple[str, ...]
    titles: tuple[str, ...]
    pairs: tuple[ReaderPair, ...]


def agreement(
    rules: Rules[Any], cases: Sequence[Case], answers: Mapping[str, Any], weights: Weights
) -> Agreement | None:
    """Of readers who have all answered `cases`, in that order. One reader has none."""
    if len(answers) < 2:
        return None
    reading = rules.reading()
    keys, pairs, total = reading.agreement, [], np.zeros(())
    titles = [rules.metric(key).title.replace("Accuracy", "Exact agreement") for key in keys]
    own = {}
    for first, second in combinations(answers, 2):
        stats = rules.tally(Truth(tuple(cases), answers[first]), answers[second])
        measured = rules.measure(stats, weights, keys)
        samples = np.array([measured[key] for key in keys])
        total = total + samples
        pairs.append(ReaderPair(first=first, second=second, values=tuple(optional(samples[:, 0]))))
        if reading.coefficient:
            own[first], own[second] = stats["truth"], stats["answer"]
    names, rows = [f"{title}, mean of pairs" for title in titles], total / len(pairs)
    if reading.coefficient:
        names.insert(0, reading.coefficient.title)
        rows = np.vstack([reading.coefficient.measure(np.array(list(own.values())), weights), rows])
    overall = (Figure(title=t, estimate=e) for t, e in zip(names, estimates(rows), strict=True))
    return Agreement(overall=tuple(overall), metrics=keys, titles=tuple(titles), pairs=tuple(pairs))
