"""Masks drawn on their photo."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.files.masks import Mask

# Sky blue, as BGR. It stands out on an orange fundus under any colour vision.
_MARKED = np.array([255, 170, 30], np.float32)


def draw_masks(
    photo: NDArray[np.uint8], truth: Mask, answers: Sequence[Mask], *, reach: int = 0
) -> NDArray[np.uint8]:
    """The truth as a white outline, over a tint that deepens with each answer that is there."""
    votes = np.zeros(truth.size, np.float32)
    for answer in answers:
        votes += answer.pixels()
    opacity = (0.6 * votes / max(len(answers), 1))[..., None]
    drawn: NDArray[np.uint8] = (photo * (1 - opacity) + _MARKED * opacity).astype(np.uint8)
    # The outline lies outside the lesion, so that it hides none of a small one.
    inside, reach = truth.pixels(), reach or max(1, round(max(truth.size) / 700))
    grown = cv2.dilate(inside.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
    drawn[(grown > 0) & ~inside] = 255
    return drawn
