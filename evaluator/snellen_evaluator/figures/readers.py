"""Models beside a panel of readers."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from snellen_evaluator.figures.style import (
    FAINT,
    GREY,
    INK,
    MARKS,
    SMALL,
    VERMILION,
    canvas,
    legend_below,
    named_rows,
    shorten,
)
from snellen_evaluator.readers.panel import Panel, Row
from snellen_evaluator.scoring import Estimate

# With more entries than this, their intervals would hide the points.
_FEW = 12
_MARKER = 12
_KEY_ROW = 0.2


def operating_points(panel: Panel) -> Figure:
    """Each point is numbered, and a key below gives the names."""
    up, across = panel.compared[:2]
    listed = len(panel.entries) + len(panel.readers) + 1
    height = 5.2 + _KEY_ROW * -(-listed // 2)
    figure, axes = canvas(panel.titles[across], panel.titles[up], width=7.4, height=height)
    axes.grid(color=FAINT)
    marks: list[tuple[str, Row, str, str]] = [
        *((str(n), row, *MARKS[row.kind]) for n, row in enumerate(panel.entries, 1)),
        *((f"R{n}", row, *MARKS[row.kind]) for n, row in enumerate(panel.readers, 1)),
        *([("", panel.mean, VERMILION, "D")] if panel.mean and len(panel.readers) > 1 else []),
    ]
    with_intervals = [
        *(panel.entries if len(panel.entries) <= _FEW else ()),
        *(panel.readers if len(panel.readers) == 1 else ()),
    ]
    labels = []
    for label, row, colour, marker in marks:
        x, y = row.metrics[across], row.metrics[up]
        name = f"{label}  {shorten(row.name)}".strip().replace("$", r"\$")
        if x.value is None or y.value is None:
            axes.plot([], [], marker, color=colour, label=f"{name} (undefined)")
            continue
        if row is panel.mean or row in with_intervals:
            _cross(axes, x, y, colour, strong=row is panel.mean)
        # An ensemble often lies just where a member does, and must show around it.
        ms, zorder = (10, 2.5) if row.kind == "ensemble" else (8, 3)
        axes.plot(x.value, y.value, marker, c=colour, mec="white", ms=ms, zorder=zorder, label=name)
        if label:
            labels.append((label, x.value, y.value))
    axes.margins(0.08)
    for axis in (axes.xaxis, axes.yaxis):
        ticks = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(*axis.get_view_interval())
        low, high = max(axis.get_view_interval()[0], 0), min(axis.get_view_interval()[1], 1)
        axis.set_ticks([tick for tick in ticks if low - 1e-9 <= tick <= high + 1e-9])
    legend_below(figure, 2)
    _label(figure, axes, labels)
    return figure


def bars(panel: Panel, key: str) -> Figure:
    rows = [*panel.entries, *panel.readers]
    row_height = 0.3 if len(rows) <= 20 else 0.22
    figure, axes = named_rows([row.name for row in rows], panel.titles[key], row_height=row_height)
    figure.set_figheight(figure.get_figheight() + 0.3)
    for place, row in enumerate(rows):
        estimate = row.metrics[key]
        if estimate.value is None:
            at = axes.get_yaxis_transform()
            axes.text(0.01, place, "undefined", transform=at, va="center", c=GREY, size=SMALL)
            continue
        axes.barh(place, estimate.value, 0.66, color=MARKS[row.kind][0])
        if estimate.low is not None and estimate.high is not None:
            axes.hlines(place, estimate.low, estimate.high, color=INK, linewidth=1.2, zorder=4)
    if panel.mean and (mean := panel.mean.metrics[key]).value is not None:
        label = f"{panel.mean.name}, {mean.value:.3f}"
        axes.axvline(mean.value, color=VERMILION, linestyle="--", zorder=3, label=label)
        if mean.low is not None and mean.high is not None:
            axes.axvspan(mean.low, mean.high, color=VERMILION, alpha=0.12, linewidth=0, zorder=0)
        legend_below(figure, 1)
    return figure


def _cross(axes: Axes, x: Estimate, y: Estimate, colour: str, *, strong: bool) -> None:
    width, alpha = (1.6, 1) if strong else (1, 0.35)
    if x.value is None or y.value is None:
        return
    if x.low is not None and x.high is not None:
        axes.hlines(y.value, x.low, x.high, color=colour, linewidth=width, alpha=alpha)
    if y.low is not None and y.high is not None:
        axes.vlines(x.value, y.low, y.high, color=colour, linewidth=width, alpha=alpha)


def _label(figure: Figure, axes: Axes, labels: list[tuple[str, float, float]]) -> None:
    """Put each label at the nearest free place, with a line to its point if that is far."""
    if not labels:
        return
    figure.draw_without_rendering()
    scale = 72 / figure.dpi
    points = axes.transData.transform([label[1:] for label in labels]) * scale
    low, high = axes.bbox.get_points() * scale
    steps = np.arange(-30, 31) * 4
    offsets = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    offsets = offsets[np.hypot(*(offsets - 1).T).argsort(kind="stable")]
    centres, halves = list(points), [np.array([4.5, 4.5])] * len(points)
    for bar in (
        segment for lines in axes.findobj(LineCollection) for segment in lines.get_segments()
    ):
        start, end = axes.transData.transform(bar) * scale
        centres.append((start + end) / 2)
        halves.append(np.abs(end - start) / 2)
    for (text, x, y), point in zip(labels, points, strict=True):
        half, places = np.array([2.8 * len(text) + 1, 5]), point + offsets
        clash = (np.abs(places[:, None] - centres) < half + halves).all(axis=2).any(axis=1)
        inside = ((places - half > low) & (places + half < high)).all(axis=1)
        offset = offsets[(inside & ~clash).argmax()]
        centres.append(point + offset)
        halves.append(half)
        line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3}
        axes.annotate(
            text,
            (x, y),
            tuple(offset),
            textcoords="offset points",
            ha="center",
            va="center",
            size=SMALL - 1,
            color=INK,
            zorder=5,
            arrowprops=line if np.hypot(*offset) > _MARKER + 3 else None,
        ).set_in_layout(False)
