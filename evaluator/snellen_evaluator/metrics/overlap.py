"""Overlap and border distances of two masks."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.resampling import Floats

Pixels = NDArray[np.bool_]

_CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.uint8)
# A KD-tree spends about as long on one border pixel as a distance transform on this many pixels.
_PIXELS_PER_POINT = 60


class Overlap(NamedTuple):
    truth_pixels: int
    answer_pixels: int
    shared_pixels: int
    dsc: float
    nsd: float
    hd95: float


def overlap(truth: Pixels, answer: Pixels, tolerance: float) -> Overlap:
    true, answered = int(np.count_nonzero(truth)), int(np.count_nonzero(answer))
    if not true and not answered:
        return Overlap(0, 0, 0, dsc=1, nsd=1, hd95=0)
    if not true or not answered:
        return Overlap(true, answered, 0, dsc=0, nsd=0, hd95=math.hypot(*truth.shape))
    left, top, width, height = cv2.boundingRect((truth | answer).view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    shared = int(np.count_nonzero(truth[box] & answer[box]))
    directed = _distances(border(truth[box]), border(answer[box]))
    close = sum(int(np.count_nonzero(distances <= tolerance)) for distances in directed)
    return Overlap(
        true,
        answered,
        shared,
        dsc=2 * shared / (true + answered),
        nsd=close / sum(map(len, directed)),
        hd95=max(map(_percentile_95, directed)),
    )


def border(mask: Pixels) -> Pixels:
    """The mask minus its 4-connected erosion. Beyond the image's edge is background."""
    inside = cv2.erode(mask.view(np.uint8), _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=[0])
    return mask ^ inside.view(np.bool_)


def _distances(first: Pixels, second: Pixels) -> tuple[Floats, Floats]:
    """From each pixel of either border to the nearest of the other."""
    here, there = np.flatnonzero(first), np.flatnonzero(second)
    if (len(here) + len(there)) * _PIXELS_PER_POINT > first.size:
        return _by_transform(here, second), _by_transform(there, first)
    points, others = (np.column_stack(np.divmod(at, first.shape[1])) for at in (here, there))
    return _by_tree(points, others), _by_tree(others, points)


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
