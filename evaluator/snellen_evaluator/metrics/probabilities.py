"""Discrimination, calibration and net benefit of predicted probabilities."""

from itertools import pairwise
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.metrics.confusion import Measured, macro
from snellen_evaluator.resampling import Floats, Indices, Weights, ratio

Flags = NDArray[np.bool_]
Counts = NDArray[np.float32]

CALIBRATION_BINS = 10


def likeliest(probabilities: Floats) -> Indices:
    """The most probable class of each case; of equals, the more severe."""
    classes: Indices = probabilities.shape[1] - 1 - probabilities[:, ::-1].argmax(axis=1)
    return classes


def area_metrics(
    truth: Indices, probabilities: Floats, weights: Weights, *, auprc: bool
) -> Measured:
    """One-vs-rest AUROC and, if asked, average precision."""
    columns = enumerate(probabilities.T)
    areas = np.stack([_areas(truth == k, scores, weights, auprc) for k, scores in columns], axis=1)
    by_class = dict(zip(("auroc", "auprc"), areas[1:], strict=False))
    return {key: macro(values, areas[0] > 0) for key, values in by_class.items()}, by_class


def _areas(positive: Flags, scores: Floats, weights: Weights, auprc: bool) -> Floats:
    """Rows: the weight of the positives, AUROC and perhaps average precision.

    Cases are put in steps once, and each resample only reweighs the steps. A step is some
    positives, the negatives that tie with them and the negatives just above them.
    """
    step, tied = _steps(positive, scores, every_score=auprc)
    # Steps go down the columns of a square, so that a running sum adds whole rows of it at once.
    side = isqrt(step.max()) + 1
    step, size = step % side * side + step // side, side * side
    tied_steps = np.flatnonzero(np.bincount(step[tied]))
    group = step + size * positive
    group[tied] = 2 * size + np.searchsorted(tied_steps, step[tied])

    def reduce(counts: Counts) -> Floats:
        false_alarms, found, ties = counts[:size], counts[size : 2 * size], counts[2 * size :]
        false_alarms[tied_steps] += ties
        _accumulate(false_alarms)
        positives = found.sum(axis=0).astype(np.float64)
        pairs = positives * false_alarms[-1]
        exact = np.float32 if pairs.max() < 2**24 else np.float64
        outranked = _dot(found, false_alarms, exact) - _dot(found[tied_steps], ties, exact) / 2
        rows = [positives, 1 - ratio(outranked, pairs)]
        if auprc:
            hits = _accumulate(found.copy())
            precision = np.divide(hits, np.maximum(hits + false_alarms, 1), dtype=np.float64)
            rows.append(ratio(_dot(found, precision, np.float64), positives))
        return np.array(rows)

    return weights.count(group, 2 * size + len(tied_steps), reduce)


def _steps(positive: Flags, scores: Floats, *, every_score: bool) -> tuple[Indices, Flags]:
    """Each case's step from the highest score down, and whether it is a negative that ties."""
    _, level = np.unique(-scores, return_inverse=True)
    has_positive, has_negative = (np.bincount(level, side) > 0 for side in (positive, ~positive))
    ends = has_positive[:-1]
    if not every_score:
        # AUROC does not tell apart positives that no negative comes between.
        ends = ends & (has_negative[:-1] | has_negative[1:])
    return np.append(0, ends.cumsum())[level], ~positive & has_positive[level]


def _dot(first: NDArray[Any], second: NDArray[Any], dtype: type[np.floating[Any]]) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", first, second, dtype=dtype), np.float64)


def _accumulate(rows: Counts) -> Counts:
    """A running sum over the steps, in place. `cumsum` goes cell by cell, many times slower."""
    side = isqrt(len(rows))
    square = rows.reshape(side, side, -1)
    # Down each column, then along their totals, which every later column takes on.
    for before, row in (*pairwise(square), *pairwise(square[-1])):
        row += before
    square[:-1, 1:] += square[-1, :-1]
    return rows


def calibration_metrics(
    truth: Indices, probabilities: Floats, weights: Weights
) -> dict[str, Floats]:
    confidence, outcome = calibration_pairs(truth, probabilities)
    if probabilities.shape[1] == 2:
        squared = (confidence - outcome) ** 2
    else:
        squared = ((probabilities - np.eye(probabilities.shape[1])[truth]) ** 2).sum(axis=1)
    in_bin = calibration_bin(confidence) == np.arange(CALIBRATION_BINS)[:, None]
    sums = weights.total(np.vstack([np.ones(len(truth)), squared, in_bin * (outcome - confidence)]))
    return {"brier": ratio(sums[1], sums[0]), "ece": ratio(np.abs(sums[2:]).sum(axis=0), sums[0])}


def calibration_pairs(truth: Indices, probabilities: Floats) -> tuple[Floats, Flags]:
    """A probability and whether it came true: the positive class's of two, else the top one's."""
    if probabilities.shape[1] == 2:
        return probabilities[:, 1], truth == 1
    return probabilities.max(axis=1), likeliest(probabilities) == truth


def calibration_bin(confidence: Floats, bins: int = CALIBRATION_BINS) -> Indices:
    """Equal bins that include their upper edge."""
    return np.searchsorted(np.arange(1, bins) / bins, confidence)


def reliability(
    confidence: Floats, outcome: Flags, bins: int = CALIBRATION_BINS
) -> tuple[Floats, Floats, Indices]:
    """For each bin that has cases: mean probability, share that came true, and count."""
    which = calibration_bin(confidence, bins)
    counts = np.bincount(which)
    used = counts > 0
    stated, observed = (np.bincount(which, v)[used] / counts[used] for v in (confidence, outcome))
    return stated, observed, counts[used]


def calls(positive: Flags, scores: Floats, thresholds: Floats) -> tuple[Indices, Indices]:
    """How many positives and how many negatives score at least each threshold."""
    hits, false_alarms = (
        len(side) - np.searchsorted(np.sort(side), thresholds)
        for side in (scores[positive], scores[~positive])
    )
    return hits, false_alarms


def roc_curve(positive: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates, from (0, 0) to (1, 1)."""
    hits, false_alarms = calls(positive, scores, np.append(np.unique(scores), np.inf)[::-1])
    return ratio(false_alarms, false_alarms[-1]), ratio(hits, hits[-1])


def precision_recall_curve(positive: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """Recall and precision at each distinct score, highest first."""
    hits, false_alarms = calls(positive, scores, np.unique(scores)[::-1])
    return ratio(hits, hits[-1]), ratio(hits, hits + false_alarms)


def net_benefit(positive: Flags, scores: Floats, thresholds: Floats, harm: float = 0) -> Floats:
    hits, false_alarms = calls(positive, scores, thresholds)
    benefit: Floats = (hits - false_alarms * thresholds / (1 - thresholds)) / len(scores) - harm
    return benefit
