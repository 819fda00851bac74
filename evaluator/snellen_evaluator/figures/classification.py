"""Figures of predicted grades and their probabilities. Classes are positions on the scale."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from snellen_evaluator.figures import style
from snellen_evaluator.figures.style import BLUE, GREY, INK, SMALL, canvas, legend_below
from snellen_evaluator.metrics import probabilities as curves
from snellen_evaluator.metrics.confusion import confusion_matrix
from snellen_evaluator.resampling import Floats, Indices, Weights

_UNIT = (-0.02, 1.02)


def confusion(truth: Indices, answer: Indices, labels: list[int]) -> Figure:
    size = len(labels)
    side = min(max(4.2, 0.5 * size), 12)
    figure, axes = canvas("Predicted grade", "True grade", width=side + 0.6, height=side + 0.4)
    counts = confusion_matrix(truth, answer, size)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    edges = np.arange(size + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for row, column in np.ndindex(counts.shape if size <= 24 else (0, 0)):
        colour = "white" if shares[row, column] > 0.55 else INK if counts[row, column] else GREY
        text = f"{counts[row, column]:,}"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=SMALL + 1)
    ticks = range(0, size, math.ceil(size / 24))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [str(labels[tick]) for tick in ticks])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def roc(truth: Indices, probabilities: Floats, labels: list[int]) -> Figure:
    figure, axes = _square("1 - specificity", "Sensitivity", len(labels))
    _diagonal(axes)
    _each_grade(axes, truth, probabilities, labels, "auroc", curves.roc_curve)
    return figure


def precision_recall(truth: Indices, probabilities: Floats, labels: list[int]) -> Figure:
    figure, axes = _square("Recall", "Precision", len(labels))
    _each_grade(axes, truth, probabilities, labels, "auprc", _steps)
    return figure


def reliability(truth: Indices, probabilities: Floats) -> Figure:
    figure, axes = _square("Predicted probability", "Observed share")
    stated, observed, counts = curves.reliability(*curves.calibration_pairs(truth, probabilities))
    _diagonal(axes)
    axes.plot(stated, observed, color=BLUE, linewidth=1)
    axes.scatter(stated, observed, s=12 + 200 * counts / counts.sum(), color=BLUE, clip_on=False)
    top = axes.secondary_xaxis("top")
    centres = (curves.calibration_bin(stated) + 0.5) / curves.CALIBRATION_BINS
    top.set_xticks(centres, [str(number) for number in counts], fontsize=SMALL - 2, color=GREY)
    top.set_xlabel("Images in each bin", fontsize=SMALL, color=GREY)
    top.tick_params(length=0, pad=8)
    top.spines[:].set_visible(False)
    return figure


def decision(truth: Indices, probabilities: Floats, cut: int, harm: float) -> Figure:
    figure, axes = canvas("Threshold probability", "Net benefit", height=4.6)
    risk = probabilities[:, cut:].sum(axis=1)
    lines = [
        ("Model", risk, 0, BLUE, "-"),
        (f"Model with harm {harm}", risk, harm, style.VERMILION, "--"),
    ]
    _benefits(axes, truth >= cut, lines, harm)
    legend_below(figure, 2)
    return figure


def areas(positive: curves.Flags, risks: Mapping[str, Floats]) -> Figure:
    figure, (left, right) = _two_panels(len(risks))
    style.dress(left, "1 - specificity", "Sensitivity").set(xlim=_UNIT, ylim=_UNIT)
    style.dress(right, "Recall", "Precision").set(xlim=_UNIT, ylim=_UNIT)
    _diagonal(left)
    for name, risk, colour, dashes in _styled(risks):
        roc_line, steps = curves.roc_curve(positive, risk), _steps(positive, risk)
        label = f"{name}: {np.trapezoid(*roc_line[::-1]):.3f}, {np.trapezoid(*steps[::-1]):.3f}"
        left.plot(*roc_line, color=colour, linestyle=dashes, label=label)
        right.plot(*steps, color=colour, linestyle=dashes)
    legend_below(figure, 2)
    return figure


def decisions(positive: curves.Flags, risks: Mapping[str, Floats], harm: float) -> Figure:
    figure, panels = _two_panels(len(risks) + 2)
    titles = {f"With a test harm of {harm}": harm, "With no test harm": 0}
    for axes, (title, cost) in zip(panels, titles.items(), strict=True):
        style.dress(axes, "Threshold probability", "Net benefit")
        axes.set_title(title, size=SMALL + 1, color=INK)
        lines = [(name * bool(cost), risk, cost, c, d) for name, risk, c, d in _styled(risks)]
        _benefits(axes, positive, lines, harm, keyed=bool(cost))
    legend_below(figure, 2)
    return figure


def _two_panels(keys: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9, 4.2 + 0.1 * keys), layout="constrained")
    return figure, list(figure.subplots(1, 2))


def _styled(risks: Mapping[str, Floats]) -> Iterator[tuple[str, Floats, str, str]]:
    """Seven colours and three dashes, so that 21 lines all differ."""
    names = map(style.in_legend, risks)
    return zip(names, risks.values(), cycle(style.SERIES), cycle(style.DASHES[:3]))


def _steps(positive: curves.Flags, scores: Floats) -> tuple[Floats, Floats]:
    # The area under these steps is the average precision.
    recall, precision = curves.precision_recall_curve(positive, scores)
    return np.append(0, np.repeat(recall, 2)[:-1]), np.repeat(precision, 2)


def _benefits(
    axes: Axes,
    positive: curves.Flags,
    lines: Sequence[tuple[str, Floats, float, str, str]],
    harm: float,
    *,
    keyed: bool = True,
) -> None:
    """Each line is a label, the risks, a harm, a colour and its dashes."""
    thresholds = np.arange(1, 100) / 100
    everyone = ("Treat all" * keyed, np.ones(len(positive)), 0, GREY, "-.")
    for label, scores, cost, colour, dashes in (*lines, everyone):
        benefit = curves.net_benefit(positive, scores, thresholds, cost)
        axes.plot(thresholds, benefit, color=colour, linestyle=dashes, label=label)
    axes.axhline(0, color=INK, linewidth=1, linestyle=":", label="Treat none" * keyed)
    top = max(float(positive.mean()), 0.05)
    axes.set(xlim=(0, 1), ylim=(-0.15 * top - harm, 1.08 * top))


def _square(x: str, y: str, series: int = 0) -> tuple[Figure, Axes]:
    figure, axes = canvas(x, y, height=4.6 + 0.07 * max(series - 6, 0))
    axes.set(xlim=_UNIT, ylim=_UNIT)
    return figure, axes


def _diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")


def _each_grade(
    axes: Axes,
    truth: Indices,
    probabilities: Floats,
    labels: list[int],
    area: str,
    curve: Callable[[curves.Flags, Floats], tuple[Floats, Floats]],
) -> None:
    _, by_class = curves.area_metrics(truth, probabilities, Weights.plain(len(truth)), auprc=True)
    areas = by_class[area][:, 0]
    shown = [k for k in range(len(labels) == 2, len(labels)) if not np.isnan(areas[k])]
    for k in shown:
        axes.plot(
            *curve(truth == k, probabilities[:, k]),
            color=style.SERIES[k % len(style.SERIES)],
            linestyle=style.DASHES[shown.index(k) % len(style.DASHES)],
            label=f"Grade {labels[k]}: {areas[k]:.3f}",
        )
    if shown and (figure := axes.get_figure(root=True)):
        legend_below(figure, 3)
