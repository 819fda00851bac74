"""How often a 95% interval holds the population's value, when a patient's eyes are alike.

python benchmarks/statistics_coverage.py
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.kinds.rules import CaseStats, Rules
from snellen_evaluator.resampling import Resamples, Weights
from snellen_evaluator.scoring import sample, score

# MMAC's test set: 440 patients with two eyes and 35 with one.
PATIENT = np.sort(np.concatenate([np.arange(475), np.arange(440)]))
GRADE_CUTS = (-0.39, 0.52, 1.28, 1.75)  # 35, 35, 20, 6 and 4% of a standard normal.

Study = Callable[[NDArray[np.intp], np.random.Generator], CaseStats]


def alike(patient: NDArray[np.intp], random: np.random.Generator, correlation: float) -> Any:
    shared = random.normal(size=patient.max() + 1)[patient]
    return correlation**0.5 * shared + (1 - correlation) ** 0.5 * random.normal(size=len(patient))


def grading(patient: NDArray[np.intp], random: np.random.Generator) -> CaseStats:
    severity = alike(patient, random, 0.9)
    seen = severity + 0.3 * alike(patient, random, 0.7)
    odds = np.exp(-4 * (seen[:, None] - np.array([-0.9, 0.05, 0.9, 1.5, 2.1])) ** 2)
    return {
        "truth": np.digitize(severity, GRADE_CUTS),
        "answer": np.digitize(seen, GRADE_CUTS),
        "probabilities": odds / odds.sum(axis=1, keepdims=True),
    }


def refraction(patient: NDArray[np.intp], random: np.random.Generator) -> CaseStats:
    truth = -2 + 2.5 * alike(patient, random, 0.9)
    return {"truth": truth, "answer": truth + 0.9 * alike(patient, random, 0.7)}


STUDIES: dict[str, tuple[Rules[Any], Study]] = {
    "classification": (parse_rules({"kind": "classification", "labels": range(5)}), grading),
    "regression": (parse_rules({"kind": "regression"}), refraction),
}


def coverage(kind: str, keys: Sequence[str], trials: int, *, patients: bool) -> dict[str, float]:
    rules, study = STUDIES[kind]
    random = np.random.default_rng(0)
    everyone = np.arange(1_000_000)
    population = sample(rules, study(everyone, random), Weights.plain(len(everyone)), keys)
    truth = Truth(tuple(Case(f"{i:03}") for i in range(len(PATIENT))), None)
    if patients:
        truth = replace(truth, columns={"patient": tuple(map(str, PATIENT))})
    held = dict.fromkeys(keys, 0)
    for seed in range(trials):
        scores = score(rules, study(PATIENT, random), Resamples(truth, seed=seed), keys=keys)
        for key in keys:
            low, high = scores.metrics[key].low, scores.metrics[key].high
            held[key] += low is not None and high is not None and low <= population[key][0] <= high
    return {key: times / trials for key, times in held.items()}


if __name__ == "__main__":
    print("| Metric | Resampling patients | Resampling images |\n| --- | --- | --- |")
    for kind, keys in {
        "classification": ("score", "qwk", "f1", "sensitivity", "specificity", "auroc"),
        "regression": ("r2", "mae", "within_1d"),
    }.items():
        by_patient, by_image = (coverage(kind, keys, 2000, patients=p) for p in (True, False))
        for key in keys:
            title = STUDIES[kind][0].metric(key).title
            print(f"| {title} | {by_patient[key]:.1%} | {by_image[key]:.1%} |")
