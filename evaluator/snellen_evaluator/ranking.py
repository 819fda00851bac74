"""Ranks, and how far they would move on another sample of patients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.resampling import Floats, Indices
from snellen_evaluator.scoring import MAX_UNDEFINED, Record

# Scores that differ only by rounding error are equal.
DECIMALS = 12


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
    ordered = np.sort(resampled.T)
    tail = int(0.025 * (len(resampled) - 1))
    low, high = ordered[:, tail].tolist(), ordered[:, -1 - tail].tolist()
    wins = resampled == 1
    first = (wins / wins.sum(axis=1, keepdims=True)).mean(axis=0).tolist()
    for j, i in enumerate(ranked):
        result[i] = Standing(rank=rank[j], rank_low=low[j], rank_high=high[j], first=first[j])
    return result


def resampled_ranks(draws: Sequence[NDArray[Any]], *, lower_is_better: bool) -> Indices:
    """Ranks as resamples by entries, without the resamples in which no entry has a score."""
    table = np.array(draws, np.float64).T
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
