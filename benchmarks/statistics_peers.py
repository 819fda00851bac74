"""The same statistics from other libraries, each asked for no more than it must do."""

from typing import Any

import numpy as np
import rapidstats
import surface_distance
from medpy.metric import binary
from numpy.typing import NDArray
from scipy import stats

Array = NDArray[Any]


def scipy_intervals(truth: Array, answer: Array, probabilities: Array) -> Array:
    """Rows of value, low and high for QWK, macro F1, sensitivity, specificity and AUROC."""
    cases, classes = probabilities.shape
    distance = np.subtract.outer(np.arange(classes), np.arange(classes)) ** 2

    def statistic(drawn: Array, axis: int = -1) -> Array:
        rows = np.atleast_2d(drawn)
        true = truth[rows]
        cells = true * classes + answer[rows] + np.arange(len(rows))[:, None] * classes**2
        matrix = np.bincount(cells.ravel(), minlength=len(rows) * classes**2)
        matrix = matrix.reshape(-1, classes, classes)
        actual, called, hits = matrix.sum(2), matrix.sum(1), matrix.diagonal(0, 1, 2)
        chance = np.einsum("bi,ij,bj->b", actual, distance, called) / cases
        rank_sums = [
            (stats.rankdata(probabilities[:, k][rows], axis=1) * (true == k)).sum(1)
            for k in range(classes)
        ]
        wins = np.array(rank_sums).T - actual * (actual + 1) / 2
        values = [
            1 - (matrix * distance).sum((1, 2)) / chance,
            (2 * hits / (actual + called)).mean(1),
            (hits / actual).mean(1),
            (1 - (called - hits) / (cases - actual)).mean(1),
            (wins / (actual * (cases - actual))).mean(1),
        ]
        return np.array(values).reshape(5, *drawn.shape[:-1])

    limits = stats.bootstrap(
        (np.arange(cases),),
        statistic,
        n_resamples=1000,
        batch=max(1, 200_000 // cases),
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return np.array([statistic(np.arange(cases)), limits.low, limits.high]).T


def rapidstats_intervals(truth: Array, answer: Array, probabilities: Array) -> Array:
    """Macro F1, sensitivity, specificity and AUROC. It gives intervals by class, and has no QWK."""
    # Its other sampler, "poisson", crashes the process in the pinned version.
    bootstrap = rapidstats.Bootstrap(1000, sampling_method="multinomial", seed=0)
    values = []
    for k, scores in enumerate(probabilities.T):
        matrix = bootstrap.confusion_matrix(truth == k, answer == k)
        area = bootstrap.roc_auc(truth == k, np.ascontiguousarray(scores))
        values.append([matrix.fbeta[1], matrix.tpr[1], matrix.tnr[1], area[1]])
    return np.array(np.mean(values, axis=0))


def medpy_metrics(truth: Array, answer: Array) -> tuple[float, float, float]:
    """Its public functions would compute the distances twice."""
    directed = getattr(binary, "__surface_distances")
    there, back = directed(truth, answer), directed(answer, truth)
    nsd = float(np.mean(np.concatenate([there, back]) <= 1))
    return binary.dc(truth, answer), nsd, max(np.percentile(there, 95), np.percentile(back, 95))


def surface_distance_metrics(truth: Array, answer: Array) -> tuple[float, float, float]:
    """It measures between contours rather than pixels, so only its DSC is the same number."""
    distances = surface_distance.compute_surface_distances(truth, answer, (1, 1))
    return (
        surface_distance.compute_dice_coefficient(truth, answer),
        surface_distance.compute_surface_dice_at_tolerance(distances, 1),
        surface_distance.compute_robust_hausdorff(distances, 95),
    )
