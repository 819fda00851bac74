"""A few cases' masks, a column for each entry."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import cv2
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from snellen_evaluator.errors import InputError
from snellen_evaluator.figures.overlays import draw_masks
from snellen_evaluator.figures.style import INK, SMALL, folded
from snellen_evaluator.files.mask_cases import Masks
from snellen_evaluator.files.masks import Mask

if TYPE_CHECKING:
    from snellen_evaluator.kinds.rules import Leaders

_SIDE = 1.45  # Of a picture, in inches.
_PIXELS = 450
_GROUND = 45


def masks(leaders: "Leaders[Masks]", rows: Mapping[int, str]) -> Figure:
    """`rows` gives each case's title."""
    answers = {name: leaders.answers(name) for name in leaders.stats}
    size = (0.6 + _SIDE * (len(answers) + 1), 0.6 + (_SIDE + 0.22) * len(rows))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(rows), len(answers) + 1, squeeze=False)
    for line, (case, title) in zip(grid, rows.items(), strict=True):
        true, given = leaders.truth.answers[case], [each[case] for each in answers.values()]
        image = leaders.truth.cases[case].image
        photo = (
            leaders.photo(image) if leaders.photo else np.full((*true.size, 3), _GROUND, np.uint8)
        )
        if photo.shape[:2] != true.size:
            raise InputError(f"The photo of {image} is not the size of its mask.")
        window = _window(true, given)
        for axes, marked in zip(line, ([], *([mask] for mask in given)), strict=True):
            axes.imshow(_picture(photo, window, true, marked), interpolation="none")
            axes.set(xticks=[], yticks=[])
            axes.spines[:].set_visible(False)
        line[0].set_ylabel(folded(title, 18), size=SMALL, color=INK, parse_math=False)
        for axes, stats in zip(line[1:], leaders.stats.values(), strict=True):
            axes.set_xlabel(f"DSC {stats['dsc'][case]:.3f}", size=SMALL - 1, color=INK, labelpad=2)
    for axes, name in zip(grid[0], ("Truth", *answers), strict=True):
        axes.set_title(folded(name, 16), size=SMALL - 1, color=INK, parse_math=False)
    return figure


def _window(true: Mask, given: list[Mask]) -> tuple[slice, slice]:
    """A square around all that is marked, so that a small lesion can be seen."""
    marked = np.logical_or.reduce([mask.pixels() for mask in (true, *given)])
    left, top, width, height = cv2.boundingRect(marked.view(np.uint8))
    side = max(round(1.3 * max(width, height)), min(true.size) // 4, 1)

    def span(start: int, length: int, whole: int) -> slice:
        first = max(min(start + (length - side) // 2, whole - side), 0)
        return slice(first, first + side)

    return span(top, height, true.size[0]), span(left, width, true.size[1])


def _picture(
    photo: NDArray[np.uint8], window: tuple[slice, slice], true: Mask, marked: list[Mask]
) -> NDArray[np.uint8]:
    outline, *others = (Mask.of(mask.pixels()[window]) for mask in (true, *marked))
    drawn, side = photo[window], max(outline.size)
    drawn = draw_masks(drawn, outline, others, reach=max(1, round(side / 300)))
    if side > _PIXELS:
        size = [max(length * _PIXELS // side, 1) for length in outline.size[::-1]]
        drawn = np.asarray(cv2.resize(drawn, size, interpolation=cv2.INTER_AREA), np.uint8)
    return drawn[..., ::-1]
