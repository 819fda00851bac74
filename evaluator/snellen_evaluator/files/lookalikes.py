"""Finds a photo among others, even where it was resized, brightened or compressed again."""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE, RIM = 48, 8
BITS = (SIDE - 2 * RIM) ** 2
# In IDRiD, copies differ in up to 5% of the bits, what look like second shots of one eye in 13% to
# 21%, and all other pairs in 35% or more.
SAME_BELOW = 0.22
# The most copies that are named of one photo.
_NEAREST = 16


def sketch(pixels: NDArray[np.uint8], seed: bytes) -> bytes:
    """Whether each place of a thumbnail is lighter than its neighbours: in effect, the vessels.

    The rim is left out, since every photo of one camera has the same. Where there is no detail,
    the bit is drawn from `seed`, so that two pictures are not alike for being plain.
    """
    bits = np.random.default_rng(list(seed)).integers(2, size=BITS, dtype=np.bool_)
    if min(pixels.shape[:2]) >= SIDE:
        grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
        small = cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        detail = (small - cv2.blur(small, (3, 3)))[RIM:-RIM, RIM:-RIM].ravel()
        bits = np.where(np.abs(detail) > 0.01, detail > 0, bits)
    return np.packbits(bits).tobytes()


def copies(ours: Mapping[str, bytes], theirs: Mapping[str, bytes]) -> dict[str, list[str]]:
    """By sketch, those of `ours` that look like any of `theirs`, each with the nearest first."""
    if not (ours and theirs):
        return {}
    tables = (np.frombuffer(b"".join(each.values()), np.uint8) for each in (ours, theirs))
    first, second = (table.reshape(-1, BITS // 8) for table in tables)
    nearest = min(_NEAREST, len(theirs))
    apart, rows = cv2.batchDistance(first, second, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=nearest)
    names, others, found = list(ours), list(theirs), dict[str, list[str]]()
    for row, place in np.argwhere(apart < SAME_BELOW * BITS).tolist():
        found.setdefault(names[row], []).append(others[rows[row, place]])
    return found
