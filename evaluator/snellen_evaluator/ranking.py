"""Ranks, and how far they would move on another sample of patients."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.figures import Plot, deferred
from snellen_evaluator.resampling import Floats, Indices
from snellen_evaluator.scoring import MAX_UNDEFINED, Record

# Scores that differ only by rounding error are equal.
DECIMALS = 12
# The rank-stability plot shows this many leaders.
MAX_PLOTTED = 50

# An entry's ranking score, and that score in each resample.
Contender = tuple[float | None, NDArray[Any]]


class Standing(Record):
    rank: int | None = None
    rank_low: int | None = None
    rank_high: int | None = None
    # The share of resamples that this entry wins. Entries that tie for first split a resample.
    first: float | None = None


def standings(
    values: Sequence[float | None], draws: Sequence[NDArray[Any]], *, lower_is_better: bool
) -> list[Standing]:
    """Each entry's rank, its 95% interval and its chance of being first, in the order given."""
    result = [Standing()] * len(values)
    ranked = [i for i, value in enumerate(values) if value is not None]
    if not ranked:
        return result
    full = np.array([[values[i] for i in ranked]], np.float64)
    rank = ranks(full, lower_is_better=lower_is_better)[0].tolist()
    resampled = resampled_ranks([draws[i] for i in ranked], lower_is_better=lower_is_better)
    if len(resampled) < (1 - MAX_UNDEFINED) * len(draws[ranked[0]]):
        for i, place in zip(ranked, rank, strict=True):
            result[i] = Standing(rank=place)
        return result
    low, high = (limit.tolist() for limit in rank_interval(resampled.T))
    wins = resampled == 1
    first = (wins / wins.sum(axis=1, keepdims=True)).mean(axis=0).tolist()
    for j, i in enumerate(ranked):
        result[i] = Standing(rank=rank[j], rank_low=low[j], rank_high=high[j], first=first[j])
    return result


def contenders(
    entries: Mapping[str, Contender], *, lower_is_better: bool
) -> tuple[list[str], Floats]:
    """Those with a score, best first (equals as given), each with a row of its score and draws."""
    rows = {name: np.append(v, draws) for name, (v, draws) in entries.items() if v is not None}
    if not rows:
        return [], np.empty((0, 1))
    names, samples = list(rows), np.array(list(rows.values()), np.float64)
    order = ranks(samples[:, :1].T, lower_is_better=lower_is_better)[0].argsort(kind="stable")
    return [names[i] for i in order], samples[order]


def stability_plot(entries: Mapping[str, Contender], *, lower_is_better: bool) -> Plot:
    names, samples = contenders(entries, lower_is_better=lower_is_better)
    resampled = resampled_ranks(list(samples[:, 1:]), lower_is_better=lower_is_better)
    leaders = f" The first {MAX_PLOTTED} entries are shown." if len(names) > MAX_PLOTTED else ""
    caption = (
        "Each entry's rank over the resamples. A disc's area is the share of resamples at that "
        f"rank, and the line spans the middle 95%.{leaders}"
    )
    shown = (names[:MAX_PLOTTED], resampled.T[:MAX_PLOTTED])
    draw = deferred("comparisons", "rank_stability", *shown)
    return Plot("rank-stability", "Rank stability", caption, draw)


def rank_interval(resampled: Indices) -> tuple[Indices, Indices]:
    """For each row of resampled ranks, the narrowest that leaves at most 2.5% on either side."""
    ordered = np.sort(resampled)
    tail = int(0.025 * ordered.shape[1])
    return ordered[:, tail], ordered[:, -1 - tail]


def resampled_ranks(draws: Sequence[NDArray[Any]], *, lower_is_better: bool) -> Indices:
    """Ranks as resamples by entries, without the resamples in which no entry has a score."""
    table = np.array(draws, np.float64, ndmin=2).T
    return ranks(table[~np.isnan(table).all(axis=1)], lower_is_better=lower_is_better)


def ranks(table: Floats, *, lower_is_better: bool) -> Indices:
    """Ranks within each row. Equal scores share the better rank (1, 1, 3); NaN comes last."""
    cost = np.round(table if lower_is_better else -table, DECIMALS)
    cost = np.ascontiguousarray(np.where(np.isnan(cost), np.inf, cost))
    order = cost.argsort(axis=1)
    ordered = np.take_along_axis(cost, order, axis=1)
    place = np.ones(cost.shape, np.intp)
    place[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) * np.arange(2, cost.shape[1] + 1)
    result = np.empty_like(place)
    np.put_along_axis(result, order, np.maximum.accumulate(place, axis=1), axis=1)
    return result
