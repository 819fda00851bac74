"""Figures of predicted masks."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from snellen_evaluator.figures.style import INK, named_rows, points
from snellen_evaluator.resampling import Floats

_GOLDEN = 0.618034


def dsc(by_lesion: Mapping[str, Floats]) -> Figure:
    names = [f"{lesion} ({len(values):,})" for lesion, values in by_lesion.items()]
    figure, axes = named_rows(names, "DSC", row_height=0.8)
    for row, values in enumerate(by_lesion.values()):
        if len(values):
            # Spread evenly, so that neighbouring values do not hide each other.
            spread = (0.5 + np.arange(len(values)) * _GOLDEN) % 1 - 0.5
            points(axes, np.sort(values), row + 0.5 * spread)
            axes.vlines(values.mean(), row - 0.34, row + 0.34, color=INK, linewidth=2)
    axes.set_xlim(-0.02, 1.02)
    return figure
