"""A whole task kind, as an example: the answer is the probability of an outcome that is 0 or 1."""

from typing import Any, ClassVar, Literal

import numpy as np

from snellen_evaluator.ensembles import arithmetic
from snellen_evaluator.ensembles.methods import Combining, Method
from snellen_evaluator.errors import InputError
from snellen_evaluator.kinds.rules import Metric, Mistakes, Ranking, paired
from snellen_evaluator.kinds.tabular import TabularRules, no_answers
from snellen_evaluator.metrics.probabilities import area_metrics
from snellen_evaluator.readers.reading import Reading
from snellen_evaluator.resampling import Floats, ratio


class model:
    def load(self, dir_path: str) -> None:
        pass

    def predict(self, input_image: Any, patient_info_dict: dict[str, Any]) -> float:
        return float(input_image.mean() / 255)


class Risk(TabularRules[Floats]):
    answer_words: ClassVar = frozenset({"risk", "outcome"})
    starter: ClassVar = model

    kind: Literal["risk"] = "risk"
    metrics: tuple[str, ...] = ("brier", "auroc")
    ranking: Ranking = {"brier": 1}

    # Answers: from a table or a model, to a file, and in pieces.

    def parse(self, sheet, target, *, predicted):
        if target is None:
            raise no_answers(sheet)
        values = np.array(sheet.table.numbers(target))
        faulty = np.flatnonzero(~((values >= 0) & (values <= 1))).tolist()
        return values, dict.fromkeys(faulty, "give a number from 0 to 1.")

    def from_returns(self, returns, cases):
        values = []
        for case, returned in paired(returns, cases):
            if returned.size != 1 or not 0 <= returned.item() <= 1:
                raise InputError(f"{case.image}: return one number from 0 to 1.")
            values.append(returned.item())
        return np.array(values, np.float64)

    def to_columns(self, answers):
        return {"prediction": answers.tolist()}

    def join(self, pieces):
        return np.concatenate(pieces)

    def take(self, answers, rows):
        return answers[rows]

    # Scores. Intervals, paired tests and ranks all follow from `measure`.

    def catalogue(self):
        metrics = Metric("brier", "Brier score", lower_is_better=True), Metric("auroc", "AUROC")
        return {metric.key: metric for metric in metrics}

    def tally(self, truth, answers):
        return {"truth": truth.answers, "answer": answers}

    def measure(self, stats, weights, keys):
        truth, risk = stats["truth"], stats["answer"]
        cases, squares = weights.total(np.array([np.ones(len(risk)), (risk - truth) ** 2]))
        both = np.column_stack([1 - risk, risk])
        areas, _ = area_metrics(truth.round().astype(np.intp), both, weights, auprc=False)
        return areas | {"brier": ratio(squares, cases)}

    def mistakes(self, stats):
        error = np.abs(stats["answer"] - stats["truth"])
        return Mistakes(error > 0.5, error, "it gives the outcome less than an even chance")

    # Ensembles and readers.

    def combining(self):
        mean = Method(lambda each, weights: arithmetic.mean(np.array(each), weights), "The mean.")
        return Combining(
            {"mean": mean},
            otherwise="risks are averaged.",
            likeness=lambda members: arithmetic.mean_distance(np.array(members)),
            likeness_title="Mean absolute difference",
        )

    def reading(self):
        return Reading("number", lambda answers: answers, ("brier",), ("brier",), "bars")

    # Words, for pages and the report.

    def describe(self):
        return {"Answer": "The probability of the outcome"}

    def describe_case(self, stats, case):
        return f"{stats['truth'][case]:g}", f"{stats['answer'][case]:.2f}"

    def summarise(self, answers):
        return {"With the outcome": int(answers.sum())}

    def conventions(self):
        return "The Brier score is the mean squared difference between risk and outcome."
