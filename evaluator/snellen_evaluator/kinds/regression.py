"""Tasks whose answer is a number, such as a refraction in dioptres."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.ensembles import arithmetic
from snellen_evaluator.ensembles.methods import Combining, Method
from snellen_evaluator.errors import InputError
from snellen_evaluator.figures import Plot, deferred
from snellen_evaluator.files.columns import Sheet
from snellen_evaluator.files.tables import quote
from snellen_evaluator.kinds.rules import CaseStats, Metric, Mistakes, Ranking, paired
from snellen_evaluator.kinds.tabular import Faults, TabularRules, no_answers
from snellen_evaluator.readers.coefficients import ICC
from snellen_evaluator.readers.reading import Reading
from snellen_evaluator.resampling import Floats, Weights, ratio
from snellen_evaluator.text import mean_and_sd

MAX_VALUE = 1e12
# 2.2 - 1.2 is just over 1 in floating point.
_WITHIN = 1 + 1e-9


class model:
    def load(self, dir_path: str) -> None:
        """Read your weights from `dir_path`, the folder of this file. There is no network."""
        self.slope = -0.02

    def predict(self, input_image: Any, patient_info_dict: dict[str, Any]) -> float:
        """One number. `input_image` is uint8, height by width by 3, in BGR order."""
        return float(self.slope * input_image.mean())


class Regression(TabularRules[Floats]):
    answer_words: ClassVar[frozenset[str]] = frozenset(
        {"spherical", "se", "refraction", "value", "label"}
    )
    starter: ClassVar[type] = model

    kind: Literal["regression"] = "regression"
    metrics: tuple[str, ...] = ("r2", "mae", "within_1d")
    ranking: Ranking = {"r2": 1}
    unit: str = Field("D", max_length=30)

    def catalogue(self) -> Mapping[str, Metric]:
        unit = f" ({self.unit})" if self.unit else ""
        metrics = (
            Metric("r2", "R²"),
            Metric("mae", f"MAE{unit}", lower_is_better=True),
            Metric("within_1d", f"Within {self._amount(1)}"),
            Metric("rmse", f"RMSE{unit}", lower_is_better=True),
            Metric("bias", f"Bias{unit}", can_rank=False),
        )
        return {metric.key: metric for metric in metrics}

    def describe(self) -> Mapping[str, str]:
        return {"Unit": self.unit} if self.unit else {}

    def reading(self) -> Reading:
        return Reading(
            widget="number",
            as_returns=lambda answers: answers,
            unit=self.unit,
            compared=("mae",),
            agreement=("mae", "within_1d"),
            coefficient=ICC,
            chart="bars",
        )

    def combining(self) -> Combining:
        def mean(members: Sequence[Floats], weights: Floats) -> Floats:
            return arithmetic.mean(np.array(members), weights)

        return Combining(
            {
                "mean": Method(mean, "The mean of the members' values."),
                "weighted": Method(mean, "The weighted mean of the members' values."),
                "median": Method(
                    lambda members, _: np.median(members, axis=0) + 0.0,
                    "The median of the members' values.",
                ),
            },
            otherwise="these answers are numbers, not grades or masks.",
            likeness=lambda members: arithmetic.mean_distance(np.array(members)),
            likeness_title="Mean absolute difference" + f" ({self.unit})" * bool(self.unit),
        )

    def summarise(self, answers: Floats) -> Mapping[str, int | str]:
        return {
            "Mean (SD)": mean_and_sd(answers.tolist()),
            "Least": self._amount(answers.min()),
            "Greatest": self._amount(answers.max()),
        }

    def conventions(self) -> str:
        return (
            "R² is the coefficient of determination and MAE the mean absolute error. Bias is the "
            "mean of predicted minus true."
        )

    def parse(self, sheet: Sheet, target: str | None, *, predicted: bool) -> tuple[Floats, Faults]:
        if target is None:
            raise no_answers(sheet)
        values, cells = np.array(sheet.table.numbers(target)), sheet.table.columns[target]
        return values + 0.0, {
            row: f"{quote(cells[row])} is not a number within ±{MAX_VALUE:g}. Write digits only."
            if cells[row]
            else "the value is blank. Fill it in."
            for row in np.flatnonzero(~(np.abs(values) <= MAX_VALUE)).tolist()
        }

    def join(self, pieces: Sequence[Floats]) -> Floats:
        return np.concatenate(pieces)

    def take(self, answers: Floats, rows: list[int]) -> Floats:
        return answers[rows]

    def to_columns(self, answers: Floats) -> Mapping[str, Sequence[Any]]:
        return {"prediction": answers.tolist()}

    def from_returns(self, returns: Iterable[NDArray[Any]], cases: Sequence[Case]) -> Floats:
        values = []
        for case, returned in paired(returns, cases):
            if returned.size != 1 or returned.dtype.kind not in "biuf":
                raise InputError(
                    f"{case.image}: the answer is {returned.dtype} of shape {returned.shape}. "
                    "Return one number."
                )
            if not abs(value := float(returned.item())) <= MAX_VALUE:
                raise InputError(f"{case.image}: {value} is not a number within ±{MAX_VALUE:g}.")
            values.append(value + 0.0)  # No negative zero: equal answers are written alike.
        return np.array(values)

    def tally(self, truth: Truth[Floats], answers: Floats) -> CaseStats:
        return {"truth": truth.answers, "answer": answers}

    def measure(
        self, stats: CaseStats, weights: Weights, keys: Collection[str]
    ) -> Mapping[str, Floats]:
        error = stats["answer"] - stats["truth"]
        centred = stats["truth"] - np.median(stats["truth"])
        terms = [np.ones(len(error)), centred, centred**2, error, error**2, np.abs(error)]
        sums = weights.total(np.array([*terms, np.abs(error) <= _WITHIN]))
        mean, mean_square, bias, mse, mae, within = ratio(sums[1:], sums[0])
        variance = mean_square - mean**2
        # A constant truth leaves only rounding error.
        variance[variance <= 1e-12 * mean_square] = 0
        r2 = 1 - ratio(mse, variance)
        return {"r2": r2, "mae": mae, "within_1d": within, "rmse": np.sqrt(mse), "bias": bias}

    def plots(self, stats: CaseStats) -> Sequence[Plot]:
        values = (stats["truth"], stats["answer"], self.unit)
        return [
            Plot(
                "scatter",
                "Predicted against true",
                f"One point per image. The band is {self._amount(1)} either side of the truth.",
                deferred("regression", "predicted_against_true", *values),
            ),
            Plot(
                "bland-altman",
                "Bland-Altman plot",
                "Error against the mean of prediction and truth, with the bias and the 95% limits "
                "of agreement (1.96 standard deviations).",
                deferred("regression", "bland_altman", *values),
            ),
        ]

    def mistakes(self, stats: CaseStats) -> Mistakes:
        error = np.abs(stats["answer"] - stats["truth"])
        return Mistakes(error > _WITHIN, error, f"it is more than {self._amount(1)} off")

    def describe_case(self, stats: CaseStats, case: int) -> tuple[str, str]:
        return self._amount(stats["truth"][case]), self._amount(round(stats["answer"][case], 2))

    def case_metrics(self, stats: CaseStats) -> Mapping[str, Floats]:
        # R² and RMSE order entries as the mean squared error does, but are not means themselves.
        return {"mae": self.mistakes(stats).error}

    def _amount(self, value: float) -> str:
        return f"{value:g} {self.unit}".strip()
