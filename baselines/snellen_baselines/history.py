"""The record of a run's epochs, as a table and as curves."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float
    learning_rate: float
    seconds: float
    metrics: dict[str, float | None]

    def summary(self, select: str) -> str:
        value = self.metrics[select]
        shown = "undefined" if value is None else f"{value:.3f}"
        return f"epoch {self.number}: loss {self.loss:.3f}, validation {select} {shown}"


def best_epoch(history: Sequence[Epoch], select: str, lower_is_better: bool) -> Epoch:
    """The best on validation. Of equals, or where the metric is undefined, the latest."""

    def merit(epoch: Epoch) -> tuple[float, int]:
        value = epoch.metrics[select]
        return -math.inf if value is None else -value if lower_is_better else value, epoch.number

    return max(history, key=merit)


def write_history(history: Sequence[Epoch], best: Epoch, select: str, folder: Path) -> None:
    with (folder / "history.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["epoch", "loss", "learning_rate", "seconds", *best.metrics])
        for epoch in history:
            timing = [epoch.learning_rate, round(epoch.seconds, 2)]
            table.writerow([epoch.number, epoch.loss, *timing, *epoch.metrics.values()])

    figure = Figure(figsize=(8, 3), layout="constrained")
    curves: dict[str, list[float | None]] = {
        "Training loss": [epoch.loss for epoch in history],
        f"Validation {select}": [epoch.metrics[select] for epoch in history],
    }
    for axes, (title, values) in zip(figure.subplots(1, 2), curves.items(), strict=True):
        axes.plot([epoch.number for epoch in history], values, marker=".", color="#0072B2")
        axes.axvline(best.number, color="grey", linestyle=":", label="kept")
        axes.set(title=title, xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(folder / "curves.png", dpi=120)
