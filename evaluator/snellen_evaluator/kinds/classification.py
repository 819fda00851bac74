"""Tasks whose answer is a grade on an ordered scale, with or without probabilities."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from snellen_evaluator.cases import Case, Truth, TruthSource
from snellen_evaluator.ensembles import arithmetic
from snellen_evaluator.ensembles.methods import Combining, Method
from snellen_evaluator.errors import InputError, some
from snellen_evaluator.figures import Plot
from snellen_evaluator.figures.classification_plots import classification_plots, joint_curves
from snellen_evaluator.files import grades
from snellen_evaluator.files.columns import Sheet
from snellen_evaluator.files.tables import quote
from snellen_evaluator.kinds.rules import (
    FEW_CASES,
    CaseStats,
    Leaders,
    Metric,
    Mistakes,
    Ranking,
    paired,
)
from snellen_evaluator.kinds.tabular import Faults, TabularRules, no_answers
from snellen_evaluator.metrics.confusion import confusion_metrics
from snellen_evaluator.metrics.probabilities import area_metrics, calibration_metrics, likeliest
from snellen_evaluator.readers.coefficients import FLEISS
from snellen_evaluator.readers.reading import Reading
from snellen_evaluator.readers.sheets import all_numbers
from snellen_evaluator.resampling import Floats, Indices, Weights

MAX_LABELS = 100

_OVERALL = (
    Metric("qwk", "QWK"),
    Metric("f1", "F1"),
    Metric("sensitivity", "Sensitivity"),
    Metric("specificity", "Specificity"),
    Metric("precision", "Precision"),
    Metric("accuracy", "Accuracy"),
    Metric("kappa", "Kappa"),
    Metric("auroc", "AUROC"),
    Metric("auprc", "AUPRC"),
    Metric("brier", "Brier score", lower_is_better=True),
    Metric("ece", "ECE", lower_is_better=True),
)
_BY_CLASS = ("f1", "sensitivity", "specificity", "precision", "auroc", "auprc")
_FROM_PROBABILITIES = frozenset({"auroc", "auprc", "brier", "ece"})


@dataclass(frozen=True)
class Grades:
    labels: NDArray[np.int64]  # A declared label for each case.
    probabilities: Floats | None = None  # Cases by declared labels, ascending.


class model:
    def load(self, dir_path: str) -> None:
        """Read your weights from `dir_path`, the folder of this file. There is no network."""
        self.labels = list(json.loads(Path(dir_path, "task.json").read_bytes())["labels"])

    def predict(self, input_image: Any, patient_info_dict: dict[str, Any]) -> Any:
        """The label as an int, or one probability for each label, in ascending order.

        `input_image` is uint8, height by width by 3, in BGR order.
        """
        guess = input_image.mean() / 255 * (len(self.labels) - 1)
        closeness = np.exp(-np.abs(np.arange(len(self.labels)) - guess))
        return closeness / closeness.sum()


class Classification(TabularRules[Grades]):
    answer_words: ClassVar[frozenset[str]] = frozenset(
        {"grade", "label", "class", "level", "diagnosis", "category"}
    )
    reads_truth_by: ClassVar[tuple[str, ...]] = ("labels",)
    starter: ClassVar[type] = model

    kind: Literal["classification"] = "classification"
    metrics: tuple[str, ...] = ("qwk", "f1", "sensitivity", "specificity")
    ranking: Ranking = {"f1": 1, "qwk": 1, "specificity": 1}
    # Ascending, each with its name or "".
    labels: dict[Annotated[int, Field(ge=-(10**9), le=10**9)], str] = Field(
        min_length=2, max_length=MAX_LABELS
    )
    # For decision curves, this label and those above it are the condition.
    positive_from: int | None = None

    @field_validator("labels", mode="before")
    @classmethod
    def _leave_unnamed(cls, labels: object) -> object:
        if not isinstance(labels, list | tuple | range):
            return labels
        if len(unnamed := dict.fromkeys(map(str, labels), "")) < len(labels):
            raise ValueError("A label is listed twice.")
        return unnamed

    @field_validator("labels")
    @classmethod
    def _sort_labels(cls, labels: dict[int, str]) -> dict[int, str]:
        names = [grades.name_key(name) for name in labels.values() if name]
        if len(set(names)) < len(names):
            raise ValueError("Two labels have the same name.")
        return dict(sorted(labels.items()))

    @model_validator(mode="after")
    def _check_cut(self) -> Self:
        if self.positive_from not in (None, *list(self.labels)[1:]):
            raise ValueError("positive_from must be one of the labels, and not the lowest.")
        return self

    @classmethod
    def infer(cls, source: TruthSource, declared: Mapping[str, Any]) -> dict[str, Any]:
        if "labels" in declared:
            return {}
        sheet, target = cls.truth_sheet(source)
        return {"labels": _scale(sheet.table.numbers(target), sheet.table.name)}

    @classmethod
    def infer_from_arrays(cls, values: Any, declared: Mapping[str, Any]) -> dict[str, Any]:
        return {} if "labels" in declared else {"labels": _scale(values, "The truth")}

    @classmethod
    def infer_from_reads(cls, paths: Sequence[Path], declared: Mapping[str, Any]) -> dict[str, Any]:
        if "labels" in declared:
            return {}
        return {"labels": _scale(all_numbers(paths, cls.answer_words), paths[0].name)}

    def reading(self) -> Reading:
        return Reading(
            widget="choice",
            as_returns=lambda answers: answers.labels,
            choices=tuple(self.labels.items()),
            compared=("sensitivity", "specificity"),
            agreement=("qwk", "kappa", "accuracy"),
            coefficient=FLEISS,
            chart="operating_points",
            mmac_test="one-sample t test",
        )

    def combining(self) -> Combining:
        mean = "The likeliest grade by the {}mean of the probabilities; the more severe on a tie."
        vote = (
            "The grade that most members give. A tie goes to the highest mean probability if "
            "every member has probabilities, and otherwise to the more severe grade."
        )
        median = "The middle grade; of two in the middle, the more severe."
        return Combining(
            {
                "vote": Method(self._vote, vote),
                "mean": Method(self._mean, mean.format(""), "probabilities"),
                "weighted": Method(self._mean, mean.format("weighted "), "probabilities"),
                "median": Method(
                    lambda each, _: Grades(arithmetic.upper_median(_stack(each))), median
                ),
            },
            otherwise="only masks combine that way.",
            likeness=lambda members: arithmetic.share_equal(_stack(members)),
            likeness_title="Share of equal grades",
        )

    def _vote(self, members: Sequence[Grades], weights: Floats) -> Grades:
        known = all(member.probabilities is not None for member in members)
        mean = self._mean(members, weights).probabilities if known else None
        return Grades(arithmetic.vote(_stack(members), np.array(list(self.labels)), mean))

    def _mean(self, members: Sequence[Grades], weights: Floats) -> Grades:
        mean = arithmetic.mean(np.array([member.probabilities for member in members]), weights)
        return Grades(np.array(list(self.labels))[arithmetic.most_backed(mean)], mean)

    def summarise(self, answers: Grades) -> Mapping[str, int | str]:
        counts = np.bincount(self._positions(answers), minlength=len(self.labels))
        return dict(zip(self.describe(), counts.tolist(), strict=True))

    def conventions(self) -> str:
        return (
            f"Grades were on the scale {some(map(str, self.labels), 10)}, which gave the quadratic "
            "weighted kappa (QWK) its weights. F1, precision and specificity are macro averages "
            "over the grades in the truth or the prediction, and sensitivity over those in the "
            "truth. Accuracy is the share of exactly right grades."
        )

    def catalogue(self) -> Mapping[str, Metric]:
        return _catalogue(tuple(self.labels))

    def describe(self) -> Mapping[str, str]:
        return {f"Grade {label}": name for label, name in self.labels.items()}

    def parse(self, sheet: Sheet, target: str | None, *, predicted: bool) -> tuple[Grades, Faults]:
        table = sheet.table
        probabilities, faults = (
            grades.read_probabilities(table, self.labels) if predicted else (None, {})
        )
        if target is not None:
            labels, wrong_grades = grades.read_grades(table, target, self.labels)
            return Grades(labels, probabilities), faults | wrong_grades
        if probabilities is None:
            raise no_answers(sheet)
        implied = self.from_probabilities(probabilities)
        for column in () if faults else sheet.answer_columns():
            labels, others = grades.read_grades(table, column, self.labels)
            if 2 * len(others) <= len(labels) and (others or (labels != implied.labels).any()):
                raise InputError(
                    f"{table.name}: {quote(column)} could be the grades, but differs from the "
                    "likeliest ones. Call it 'prediction', or delete it."
                )
        return implied, faults

    def join(self, pieces: Sequence[Grades]) -> Grades:
        given = [piece.probabilities for piece in pieces if piece.probabilities is not None]
        probabilities = np.concatenate(given) if len(given) == len(pieces) else None
        return Grades(np.concatenate([piece.labels for piece in pieces]), probabilities)

    def take(self, answers: Grades, rows: list[int]) -> Grades:
        probabilities = answers.probabilities
        return Grades(answers.labels[rows], None if probabilities is None else probabilities[rows])

    def to_columns(self, answers: Grades) -> Mapping[str, Sequence[Any]]:
        columns = {"prediction": answers.labels.tolist()}
        if answers.probabilities is not None:
            for label, column in zip(self.labels, answers.probabilities.T, strict=True):
                columns[f"prob_{label}"] = (column + 0.0).tolist()
        return columns

    def from_probabilities(self, probabilities: Floats) -> Grades:
        return Grades(np.array(list(self.labels))[likeliest(probabilities)], probabilities)

    def from_returns(self, returns: Iterable[NDArray[Any]], cases: Sequence[Case]) -> Grades:
        rows: list[list[float]] = []
        for case, returned in paired(returns, cases):
            fault = grades.returned_fault(returned, self.labels)
            if not fault and rows and returned.size != len(rows[0]):
                fault = "grades and probabilities are mixed. Return the same form for every image."
            if fault:
                raise InputError(f"{case.image}: {fault}")
            rows.append(returned.ravel().tolist())
        table = np.array(rows, np.float64)
        if table.shape[1] == 1:
            return Grades(table[:, 0].astype(np.int64))
        return self.from_probabilities(table)

    def tally(self, truth: Truth[Grades], answers: Grades) -> CaseStats:
        stats: dict[str, NDArray[Any]] = {
            "truth": self._positions(truth.answers),
            "answer": self._positions(answers),
        }
        if answers.probabilities is not None:
            stats["probabilities"] = answers.probabilities
        return stats

    def measure(
        self, stats: CaseStats, weights: Weights, keys: Collection[str]
    ) -> Mapping[str, Floats]:
        truth, families = stats["truth"], {key.partition("/")[0] for key in keys}
        overall, by_class = confusion_metrics(truth, stats["answer"], len(self.labels), weights)
        if "probabilities" in stats:
            if families & {"auroc", "auprc"}:
                areas = area_metrics(
                    truth, stats["probabilities"], weights, auprc="auprc" in families
                )
                overall, by_class = overall | areas[0], by_class | areas[1]
            if families & {"brier", "ece"}:
                overall |= calibration_metrics(truth, stats["probabilities"], weights)
        return overall | {
            f"{family}/{label}": values
            for family, rows in by_class.items()
            for label, values in zip(self.labels, rows, strict=True)
        }

    def cautions(self, stats: CaseStats) -> list[str]:
        notes = []
        sizes = np.bincount(stats["truth"], minlength=len(self.labels))
        if small := [
            str(label) for label, n in zip(self.labels, sizes, strict=True) if n < FEW_CASES
        ]:
            notes.append(
                f"Under {FEW_CASES} cases of grade{'s' * (len(small) > 1)} {some(small, 10)}: "
                "per-grade values and their macro averages are uncertain."
            )
        shown = {key.partition("/")[0] for key in (*self.metrics, *self.ranking)}
        if "probabilities" not in stats and shown & _FROM_PROBABILITIES:
            notes.append("AUROC, AUPRC and calibration need probabilities; this entry gave none.")
        return notes

    def plots(self, stats: CaseStats) -> Sequence[Plot]:
        return classification_plots(stats, list(self.labels), self.positive_from)

    def side_by_side(self, leaders: Leaders[Grades]) -> Sequence[Plot]:
        return joint_curves(leaders.stats, list(self.labels), self.positive_from)

    def mistakes(self, stats: CaseStats) -> Mistakes:
        error = np.abs(stats["answer"] - stats["truth"]).astype(np.float64)
        return Mistakes(error > 0, error, "its grade is not the truth's")

    def describe_case(self, stats: CaseStats, case: int) -> tuple[str, str]:
        names = [f"{grade}: {name}" if name else grade for grade, name in self.describe().items()]
        return names[stats["truth"][case]], names[stats["answer"][case]]

    def _positions(self, answers: Grades) -> Indices:
        return np.searchsorted(list(self.labels), answers.labels)


def _stack(members: Sequence[Grades]) -> NDArray[np.int64]:
    return np.array([member.labels for member in members])


@lru_cache
def _catalogue(labels: tuple[int, ...]) -> Mapping[str, Metric]:
    metrics = {metric.key: metric for metric in _OVERALL}
    for family in _BY_CLASS:
        for label in labels:
            key = f"{family}/{label}"
            metrics[key] = Metric(key, f"{metrics[family].title}, grade {label}")
    return metrics


def _scale(values: Iterable[Any], name: str) -> list[int]:
    """Every integer from the least grade to the greatest."""
    numbers = (float(value) for value in values if isinstance(value, Real | np.bool_))
    whole = [int(number) for number in numbers if number.is_integer()]
    if not whole or not 1 <= max(whole) - min(whole) < MAX_LABELS:
        raise InputError(
            f"{name} does not show a scale of 2 to {MAX_LABELS} whole-number grades. "
            "Declare the labels."
        )
    return list(range(min(whole), max(whole) + 1))
