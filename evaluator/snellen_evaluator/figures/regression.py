"""Figures of predicted numbers."""

import numpy as np
from matplotlib.figure import Figure

from snellen_evaluator.figures.style import FAINT, GREY, INK, canvas, legend_below, points
from snellen_evaluator.resampling import Floats


def predicted_against_true(truth: Floats, answer: Floats, unit: str) -> Figure:
    figure, axes = canvas(_with_unit("True", unit), _with_unit("Predicted", unit), height=4.6)
    low, high = min(truth.min(), answer.min()), max(truth.max(), answer.max())
    margin = 0.05 * (high - low) or 1
    ends = np.array([low - margin, high + margin])
    axes.fill_between(ends, ends - 1, ends + 1, color=FAINT, linewidth=0)
    axes.plot(ends, ends, color=GREY, linewidth=1)
    points(axes, truth, answer)
    axes.set(xlim=ends, ylim=ends)
    return figure


def bland_altman(truth: Floats, answer: Floats, unit: str) -> Figure:
    figure, axes = canvas(
        _with_unit("Mean of predicted and true", unit),
        _with_unit("Predicted minus true", unit),
        height=4.6,
    )
    error = answer - truth
    points(axes, (answer + truth) / 2, error)
    bias = error.mean()
    axes.axhline(bias, color=INK, linewidth=1.2, label=f"Bias {bias:.3g}")
    if len(error) > 1:
        low, high = bias + np.array([-1.96, 1.96]) * error.std(ddof=1)
        label = f"Limits {low:.3g} to {high:.3g}"
        axes.axhline(low, color=GREY, linewidth=1, linestyle="--", label=label)
        axes.axhline(high, color=GREY, linewidth=1, linestyle="--")
    legend_below(figure, 2)
    return figure


def _with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label
