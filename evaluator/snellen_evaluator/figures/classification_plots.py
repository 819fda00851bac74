"""Which figures a classifier has, and their captions."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from snellen_evaluator.figures import Plot, deferred

# The cost of the test itself, in true positives per person tested.
TEST_HARM = 0.02


def classification_plots(
    stats: Mapping[str, NDArray[Any]], labels: list[int], positive_from: int | None
) -> list[Plot]:
    def plot(key: str, title: str, caption: str, *arguments: Any) -> Plot:
        draw = deferred("classification", key.replace("-", "_"), stats["truth"], *arguments)
        return Plot(key, title, caption, draw)

    caption = "Images by true and predicted grade, shaded by their share of the true grade."
    plots = [plot("confusion", "Confusion matrix", caption, stats["answer"], labels)]
    if "probabilities" not in stats:
        return plots
    probabilities, binary = stats["probabilities"], len(labels) == 2
    each = (
        f"Grade {labels[1]} against grade {labels[0]}" if binary else "Each grade against the rest"
    )
    whose = f"grade {labels[1]}" if binary else "the likeliest grade"
    plots += [
        plot("roc", "ROC curves", f"{each}, with AUROC.", probabilities, labels),
        plot(
            "precision-recall",
            "Precision-recall curves",
            f"{each}, with average precision.",
            probabilities,
            labels,
        ),
        plot(
            "reliability",
            "Reliability",
            f"The probability given to {whose} against how often it was the truth, in ten equal "
            "bins. A calibrated model lies on the diagonal.",
            probabilities,
        ),
    ]
    if (cut := _cut(labels, positive_from)) is not None:
        caption = (
            f"Net benefit of acting when the probability of grade {cut} or above reaches the "
            f"threshold, without and with a test harm of {TEST_HARM}."
        )
        arguments = (probabilities, labels.index(cut), TEST_HARM)
        plots.append(plot("decision", "Decision curve", caption, *arguments))
    return plots


def joint_curves(
    entries: Mapping[str, Mapping[str, NDArray[Any]]], labels: list[int], positive_from: int | None
) -> list[Plot]:
    given = {name: s["probabilities"] for name, s in entries.items() if "probabilities" in s}
    if len(given) < 2 or (cut := _cut(labels, positive_from)) is None:
        return []
    positive = next(iter(entries.values()))["truth"] >= labels.index(cut)
    risks = {name: each[:, labels.index(cut) :].sum(axis=1) for name, each in given.items()}
    if positive.all() or not positive.any():
        return []
    return [
        Plot(
            "roc-and-precision-recall",
            "ROC and precision-recall curves of the leading entries",
            f"For grade {cut} or above. The key gives each entry's AUROC and average precision.",
            deferred("classification", "areas", positive, risks),
        ),
        Plot(
            "decision-curves",
            "Decision curves of the leading entries",
            f"Net benefit of acting when the probability of grade {cut} or above reaches the "
            "threshold. Treating all needs no test, so it carries no harm.",
            deferred("classification", "decisions", positive, risks, TEST_HARM),
        ),
    ]


def _cut(labels: list[int], positive_from: int | None) -> int | None:
    return labels[1] if len(labels) == 2 else positive_from
