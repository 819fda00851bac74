"""Figures that set entries, or groups of patients, side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from snellen_evaluator.figures.style import (
    BLUE,
    GREY,
    INK,
    MARKS,
    SMALL,
    legend_below,
    named_rows,
)
from snellen_evaluator.ranking import rank_interval
from snellen_evaluator.resampling import Indices
from snellen_evaluator.scoring import Estimate


def rank_stability(names: Sequence[str], resampled: Indices) -> Figure:
    figure, axes = named_rows(names, "Rank", row_height=0.34 if len(names) <= 15 else 0.22)
    if not resampled.size:
        return figure
    last = int(resampled.max())
    largest = 330 if len(names) <= 15 else 150
    for row, ranks in enumerate(resampled):
        rank, times = np.unique(ranks, return_counts=True)
        area = largest * times / len(ranks)
        axes.scatter(rank, np.full(len(rank), row), area, BLUE, alpha=0.75, linewidths=0, zorder=3)
    axes.hlines(range(len(names)), *rank_interval(resampled), color=INK, linewidth=0.8)
    ticks = MaxNLocator(15, integer=True, steps=[1, 2, 5, 10]).tick_values(1, max(last, 2))
    axes.set_xticks(sorted({1, *(tick for tick in ticks if 1 <= tick <= last)}))
    margin = max(0.5, 0.03 * last)
    axes.set_xlim(1 - margin, last + margin)
    return figure


def forest(rows: Mapping[str, Estimate], title: str, reference: float | None) -> Figure:
    figure, axes = named_rows(list(rows), title)
    if reference is not None:
        axes.axvline(reference, color=GREY, linewidth=1, linestyle="--")
    for row, estimate in enumerate(rows.values()):
        _interval(axes, row, estimate, *MARKS["model"])
    return figure


def scores(rows: Sequence[tuple[str, str, Estimate]]) -> Figure:
    """Each row is an entry's name, kind and score."""
    names, kinds = [name for name, *_ in rows], dict.fromkeys(kind for _, kind, _ in rows)
    figure, axes = named_rows(names, "Score", row_height=0.28 if len(rows) <= 20 else 0.19)
    for row, (_, kind, estimate) in enumerate(rows):
        _interval(axes, row, estimate, *MARKS[kind])
    if len(kinds) > 1:
        for kind in kinds:
            axes.plot([], [], MARKS[kind][1], color=MARKS[kind][0], ms=5, label=kind.capitalize())
        figure.set_figheight(figure.get_figheight() + 0.3)
        legend_below(figure, len(kinds))
    return figure


def _interval(axes: Axes, row: int, estimate: Estimate, colour: str, marker: str) -> None:
    if estimate.value is None:
        place = axes.get_yaxis_transform()
        axes.text(0.01, row, "undefined", transform=place, va="center", c=GREY, size=SMALL)
        return
    fill = "white"
    if estimate.low is not None and estimate.high is not None:
        axes.hlines(row, estimate.low, estimate.high, color=colour, linewidth=1.5)
        fill = colour
    axes.plot(estimate.value, row, marker, color=colour, markerfacecolor=fill, markersize=5)
