"""One matrix of how often each patient is drawn, shared by every entry and every statistic."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.cases import Truth
from snellen_evaluator.errors import InputError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MIN_RESAMPLES, MAX_RESAMPLES = 20, 20_000
# The most cells of the matrix that are widened to floats at once.
_BLOCK_CELLS = 1 << 21
# Draws are counted in batches that stay in the processor's cache.
_BATCH_CELLS = 1 << 15


@dataclass(frozen=True, eq=False)
class Weights:
    """Ways to weigh the cases. Each result has one column per way."""

    unit: Indices  # For each case, its patient's row in the blocks.
    blocks: tuple[NDArray[Any], ...]  # Side by side: patients by ways, in whole numbers.

    @classmethod
    def plain(cls, cases: int) -> "Weights":
        """Every case once."""
        return cls(np.zeros(cases, np.intp), (np.ones((1, 1), np.uint8),))

    @property
    def ways(self) -> int:
        return sum(block.shape[1] for block in self.blocks)

    def only(self, cases: Indices) -> "Weights":
        return Weights(self.unit[cases], self.blocks)

    def total(self, values: NDArray[Any]) -> Floats:
        """The weighted sum of each row of `values`, which has a column per case."""
        from scipy.sparse import csc_array

        # A dense product would use BLAS's threads, which make it ten times slower on a busy host.
        sums = csc_array(np.array([np.bincount(self.unit, v, len(self.blocks[0])) for v in values]))
        return np.hstack([sums @ block.astype(np.float64) for block in self.blocks])

    def count(
        self,
        group: Indices,
        groups: int,
        reduce: Callable[[NDArray[np.float32]], NDArray[Any]] = np.asarray,
    ) -> Floats:
        """The weight in each group. `reduce` shrinks each block of that before the next is made."""
        from scipy.sparse import csc_array

        order, starts = self._by_unit
        members = csc_array(
            (np.ones(len(group), np.float32), group[order], starts), (groups, len(starts) - 1)
        )
        # Single precision counts exactly up to 16 million.
        parts = [reduce(members @ block.astype(np.float32, copy=False)) for block in self.blocks]
        return np.hstack(parts, dtype=np.float64)

    @cached_property
    def _by_unit(self) -> tuple[Indices, Indices]:
        sizes = np.bincount(self.unit, minlength=len(self.blocks[0]))
        return np.argsort(self.unit, kind="stable"), np.concatenate([[0], sizes.cumsum()])


class Resamples:
    """The full sample, then `count` bootstrap resamples: of patients if the truth names them."""

    def __init__(self, truth: Truth[Any], *, count: int = 1000, seed: int = 0) -> None:
        if not MIN_RESAMPLES <= count <= MAX_RESAMPLES:
            raise InputError(f"Ask for {MIN_RESAMPLES} to {MAX_RESAMPLES:,} resamples.")
        if seed < 0:
            raise InputError("The seed must not be negative.")
        self.count, self.seed = count, seed
        self.unit: Literal["image", "patient"] = "patient" if any(truth.patients or ()) else "image"
        unit = _units(truth)
        unit, strata = _stratify(unit, [case.lesion for case in truth.cases])
        self.units = sum(strata)
        self.weights = Weights(unit, tuple(_draw(strata, count, seed)))


def ratio(numerator: NDArray[Any], denominator: NDArray[Any]) -> Floats:
    """A quotient that is undefined (NaN) where there is nothing to divide by."""
    quotient: Floats = numerator / np.where(denominator == 0, np.nan, denominator)
    return quotient


def _units(truth: Truth[Any]) -> Indices:
    names = [case.image for case in truth.cases]
    if patients := truth.patients:
        # An image with no patient stands alone, apart from any patient of the same name.
        names = [p or f"\0{image}" for p, image in zip(patients, names, strict=True)]
    return _codes(names)


def _codes(names: list[str]) -> Indices:
    code = {name: i for i, name in enumerate(sorted(dict.fromkeys(names)))}
    return np.fromiter(map(code.__getitem__, names), np.intp, len(names))


def _stratify(unit: Indices, lesions: list[str]) -> tuple[Indices, list[int]]:
    """Group patients by their rarest lesion, so that no resample loses a lesion's own images."""
    lesion = _codes(lesions)
    rarity = np.bincount(lesion).argsort(kind="stable").argsort()
    stratum = np.full(unit.max() + 1, len(rarity))
    np.minimum.at(stratum, unit, rarity[lesion])
    renumbered = stratum.argsort(kind="stable").argsort()
    return renumbered[unit], [int(size) for size in np.bincount(stratum) if size]


def _draw(strata: list[int], count: int, seed: int) -> Iterator[NDArray[Any]]:
    random = np.random.default_rng(seed)
    units = sum(strata)
    width = max(16, _BLOCK_CELLS // units)
    for start in range(0, count + 1, width):
        ways = np.ones((min(width, count + 1 - start), units), np.uint8)
        resampled = ways[1:] if start == 0 else ways
        for stratum in np.split(resampled, np.cumsum(strata[:-1], dtype=int), axis=1):
            _fill(stratum, random)
        # A matrix of one block is kept ready for use; a larger one is kept small.
        yield np.ascontiguousarray(ways.T, np.float32 if width > count else np.uint8)


def _fill(counts: NDArray[np.uint8], random: np.random.Generator) -> None:
    size = counts.shape[1]
    step = max(1, _BATCH_CELLS // size)
    offsets = np.arange(step)[:, None] * size
    for start in range(0, len(counts), step):
        batch = counts[start : start + step]
        drawn = random.integers(0, size, batch.shape)
        drawn += offsets[: len(batch)]
        batch[:] = np.bincount(drawn.ravel(), minlength=batch.size).reshape(batch.shape)
