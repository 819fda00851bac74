"""Tests of a model against a panel, where both the readers and the patients are a sample."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.comparison import ALPHA
from snellen_evaluator.ranking import DECIMALS
from snellen_evaluator.resampling import Floats, Indices, Weights

_BLOCK_CELLS = 1 << 22


class Jackknife(Weights):
    """The full sample, then the sample without each patient in turn: the total minus a row."""

    @classmethod
    def of(cls, unit: Indices) -> "Jackknife":
        patients = int(unit.max()) + 1
        # Only the block's shape is ever read, so it takes no memory.
        return cls(unit, (np.broadcast_to(np.nan, (patients, patients + 1)),))

    def only(self, cases: Indices) -> "Jackknife":
        return Jackknife(self.unit[cases], self.blocks)

    def total(self, values: NDArray[Any]) -> Floats:
        own = [np.bincount(self.unit + 1, row, self.blocks[0].shape[1]) for row in values]
        return np.sum(own, axis=1, keepdims=True, dtype=np.float64) - np.array(own)

    def count(
        self,
        group: Indices,
        groups: int,
        reduce: Callable[[NDArray[np.float32]], NDArray[Any]] = np.asarray,
    ) -> Floats:
        ways, whole = self.blocks[0].shape[1], np.bincount(group, minlength=groups)[:, None]
        step, parts = max(1, _BLOCK_CELLS // groups), []
        for start in range(0, ways, step):
            width, way = min(step, ways - start), self.unit + 1 - start
            inside = (way >= 0) & (way < width)
            own = np.bincount(group[inside] * width + way[inside], minlength=groups * width)
            parts.append(reduce((whole - own.reshape(groups, width)).astype(np.float32)))
        return np.hstack(parts, dtype=np.float64)


class Test(NamedTuple):
    """NaN is undefined. Infinite degrees of freedom mean the normal distribution."""

    difference: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    df: float = math.nan


def obuchowski_rockette(differences: Floats) -> Test:
    """With Hillis's degrees of freedom. A row is one reader's difference under `Jackknife`."""
    from scipy.special import stdtr, stdtrit

    full, left_out = differences[:, 0], differences[:, 1:]
    readers, patients = left_out.shape
    mean, between = float(full.mean()), _variance(full)
    if np.isnan(differences).any() or patients < 2:
        return Test(mean)
    centred = left_out - left_out.mean(axis=1, keepdims=True)
    covariance = centred @ centred.T * (patients - 1) / patients
    shared = float(covariance.sum() - covariance.trace()) / (readers * (readers - 1))
    denominator = between + readers * max(shared, 0)
    if round(error := math.sqrt(denominator / readers), DECIMALS) == 0:
        return Test(mean)
    df = (readers - 1) * (denominator / between) ** 2 if between else math.inf
    reach = float(stdtrit(df, 1 - ALPHA / 2)) * error
    return Test(mean, mean - reach, mean + reach, 2 * float(stdtr(df, -abs(mean) / error)), df)


def one_sample_t(differences: Floats) -> float:
    """The two-sided p that the readers' mean is the model's value, as if the cases were fixed."""
    from scipy.special import stdtr

    readers = len(differences)
    if readers < 2 or not (variance := _variance(differences)):
        return math.nan
    return 2 * float(stdtr(readers - 1, -abs(differences.mean()) / math.sqrt(variance / readers)))


def mann_whitney(model: Floats, readers: Floats) -> float:
    """Two-sided, by the normal approximation with continuity correction, as in MMAC's SciPy."""
    from scipy.stats import mannwhitneyu

    # A mean of equal values must tie with them.
    ours, theirs = model.round(DECIMALS), readers.mean(axis=0).round(DECIMALS)
    return float(mannwhitneyu(ours, theirs, method="asymptotic").pvalue) if len(ours) else math.nan


def _variance(values: Floats) -> float:
    """Exactly 0 where the values differ by rounding error alone."""
    variance = float(values.var(ddof=1))
    return 0 if round(math.sqrt(variance), DECIMALS) == 0 else variance
