"""Metrics that follow from a confusion matrix. Classes are positions on the declared scale."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.resampling import Floats, Indices, Weights, ratio

# Each metric overall, and those that have one, class by class.
Measured = tuple[dict[str, Floats], dict[str, Floats]]


def confusion_matrix(truth: Indices, answer: Indices, classes: int) -> Indices:
    """Counts, with a row for each true class."""
    return np.bincount(truth * classes + answer, minlength=classes**2).reshape(classes, classes)


def confusion_metrics(truth: Indices, answer: Indices, classes: int, weights: Weights) -> Measured:
    cells, cell = np.unique(truth * classes + answer, return_inverse=True)
    counts = weights.count(cell, len(cells))
    row, column = np.divmod(cells, classes)
    scale = np.arange(classes)[:, None]
    actual, called = (row == scale) @ counts, (column == scale) @ counts
    hits = ((row == scale) & (column == scale)) @ counts
    total, correct = actual.sum(axis=0), hits.sum(axis=0)

    by_class = {
        "f1": ratio(2 * hits, actual + called),
        "sensitivity": ratio(hits, actual),
        "specificity": 1 - ratio(called - hits, total - actual),
        "precision": ratio(hits, called),
    }
    seen = actual + called > 0
    chance_distance = (((scale - scale.T) ** 2 @ called) * actual).sum(axis=0)
    chance_misses = total**2 - (actual * called).sum(axis=0)
    overall = {
        "qwk": 1 - ratio(total * ((row - column) ** 2 @ counts), chance_distance),
        "kappa": 1 - ratio(total * (total - correct), chance_misses),
        "accuracy": ratio(correct, total),
        "f1": macro(by_class["f1"], seen),
        "sensitivity": macro(by_class["sensitivity"], actual > 0),
        "specificity": macro(by_class["specificity"], seen),
        # A true class that is never called counts as 0.
        "precision": macro(hits / np.maximum(called, 1), seen),
    }
    return overall, by_class


def macro(by_class: Floats, included: NDArray[Any]) -> Floats:
    return ratio(np.where(included, by_class, 0).sum(axis=0), included.sum(axis=0))
