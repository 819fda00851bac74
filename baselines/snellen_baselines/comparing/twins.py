"""Finding a test photo among others, even where it was resized or compressed again."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from snellen_baselines.photos import read_frame
from snellen_baselines.portable.design import Array
from snellen_baselines.portable.hardware import ahead

SIDE = 32
# The root mean square difference of two thumbnails, in grey levels, below which they are one photo.
# In IDRiD, copies differ by at most 1.4, and different photos by at least 4.2.
SAME_BELOW = 2.0


def thumbnail(path: Path) -> Array:
    small = cv2.resize(read_frame(path), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return small.ravel().astype(np.float64)


class Lookalikes:
    def __init__(self, files: Mapping[str, Path]) -> None:
        self.names = list(files)
        self.thumbnails = np.stack(list(ahead(thumbnail, files.values(), limit=16)))
        self.squares = np.square(self.thumbnails).sum(axis=1)

    def among(self, files: Mapping[str, Path]) -> dict[str, str]:
        """Those of `files` that are copies, each with the first photo that it copies."""
        seen = zip(files, ahead(thumbnail, files.values(), limit=16), strict=True)
        return {image: found[0] for image, small in seen if (found := self.like(small))}

    def like(self, small: Array) -> list[str]:
        errors = (self.squares - 2 * self.thumbnails @ small + small @ small) / len(small)
        return [self.names[at] for at in np.flatnonzero(errors < SAME_BELOW**2)]
