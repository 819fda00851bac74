"""Overlap and border distances of two masks."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from snellen_evaluator.resampling import Floats

Pixels = NDArray[np.bool_]

_CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.uint8)
# A KD-tree spends about as long on one border pixel as a distance transform on this many pixels.
_PIXELS_PER_POINT = 12
# Up to this many pairs of border pixels, measuring them all beats both.
_MAX_PAIRS = 3_000_000
# Few enough to stay in the cache, and for BLAS to start no threads.
_PAIRS_AT_ONCE = 60_000
# In a box of this side, single precision holds every sum of squares exactly.
_MAX_EXACT_SIDE = 2000


class Overlap(NamedTuple):
    truth_pixels: int
    answer_pixels: int
    shared_pixels: int
    dsc: float
    nsd: float
    hd95: float


def overlap(truth: Pixels, answer: Pixels, tolerance: float) -> Overlap:
    diagonal = math.hypot(*truth.shape)
    rows = _span(truth.any(axis=1) | answer.any(axis=1))
    columns = _span((truth[rows] | answer[rows]).any(axis=0))
    truth, answer = truth[rows, columns], answer[rows, columns]
    true, answered, shared = (int(np.count_nonzero(m)) for m in (truth, answer, truth & answer))
    if not true and not answered:
        return Overlap(0, 0, 0, dsc=1, nsd=1, hd95=0)
    if not true or not answered:
        return Overlap(true, answered, 0, dsc=0, nsd=0, hd95=diagonal)
    directed = _distances(border(truth), border(answer))
    close = sum(int(np.count_nonzero(distances <= tolerance)) for distances in directed)
    return Overlap(
        true,
        answered,
        shared,
        dsc=2 * shared / (true + answered),
        nsd=close / sum(map(len, directed)),
        hd95=max(map(_percentile_95, directed)),
    )


def _span(used: ArrayLike) -> slice:
    at = np.flatnonzero(used)
    return slice(at[0], at[-1] + 1) if len(at) else slice(0, 0)


def border(mask: Pixels) -> Pixels:
    """The mask minus its 4-connected erosion. Beyond the image's edge is background."""
    inside = cv2.erode(mask.view(np.uint8), _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=[0])
    return mask ^ inside.view(np.bool_)


def _distances(first: Pixels, second: Pixels) -> tuple[Floats, Floats]:
    """From each pixel of either border to the nearest of the other."""
    here, there = np.flatnonzero(first), np.flatnonzero(second)
    few = len(here) * len(there) <= _MAX_PAIRS and max(first.shape) <= _MAX_EXACT_SIDE
    if not few and (len(here) + len(there)) * _PIXELS_PER_POINT > first.size:
        return _by_transform(here, second), _by_transform(there, first)
    points, others = (np.column_stack(np.divmod(at, first.shape[1])) for at in (here, there))
    return (
        _by_pairs(points, others) if few else (_by_tree(points, others), _by_tree(others, points))
    )


def _by_pairs(points: NDArray[np.intp], others: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Every squared distance, as |a|² + |b|² - 2ab."""
    left, right = np.ones((len(points), 4), np.float32), np.ones((4, len(others)), np.float32)
    left[:, :2], left[:, 2] = points, points[:, 0] ** 2 + points[:, 1] ** 2
    right[:2], right[3] = -2 * others.T, others[:, 0] ** 2 + others[:, 1] ** 2
    there, back = [], []
    step = max(1, _PAIRS_AT_ONCE // len(others))
    for start in range(0, len(points), step):
        squares = left[start : start + step] @ right
        there.append(squares.min(axis=1))
        back.append(squares.min(axis=0))
    return np.sqrt(np.concatenate(there), dtype=float), np.sqrt(np.min(back, axis=0), dtype=float)


def _by_tree(points: NDArray[np.intp], targets: NDArray[np.intp]) -> Floats:
    from scipy.spatial import KDTree

    tree = KDTree(targets, leafsize=32, balanced_tree=False, compact_nodes=False)
    return np.asarray(tree.query(points)[0])


def _by_transform(places: NDArray[np.intp], targets: Pixels) -> Floats:
    field = cv2.distanceTransform((~targets).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV gives single precision, but a squared distance between pixels is a whole number.
    distances: Floats = np.sqrt(np.rint(field.ravel()[places].astype(np.float64) ** 2))
    return distances


def _percentile_95(values: Floats) -> float:
    """As `np.percentile`, whose overhead would be a quarter of a small lesion's time."""
    position = 0.95 * (len(values) - 1)
    around = np.sort(values)[int(position) : int(position) + 2]
    return float(around[0] + (around[-1] - around[0]) * (position % 1))
