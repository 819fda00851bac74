"""Time the evaluator beside its peers on the same inputs, and check that the results agree.

pip install -r benchmarks/requirements.txt && python benchmarks/statistics_speed.py
"""

import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import statistics_peers as peers
from numpy.testing import assert_allclose
from statistics_peers import Array

from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.comparison import all_pairs
from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.kinds.classification import Grades
from snellen_evaluator.metrics.overlap import overlap
from snellen_evaluator.ranking import standings
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import Scores, score

KEYS = ("qwk", "f1", "sensitivity", "specificity", "auroc")
RULES = parse_rules({"kind": "classification", "labels": [0, 1, 2, 3, 4]})
SHARES = (0.35, 0.35, 0.2, 0.06, 0.04)
SIDE, MASKS = 800, 113


def timed(work: Callable[[], Any], budget: float = 3) -> tuple[float, Any]:
    """The best time of as many runs as fit the budget in seconds, and the result."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def row(work: str, ours: float, others: dict[str, float], target: float) -> None:
    listed = ", ".join(f"{name} {seconds(taken)}" for name, taken in others.items())
    gain = min(others.values()) / ours
    verdict = "met" if gain >= target else "missed"
    print(
        f"| {work} | {seconds(ours)} | {listed} | {gain:.1f}x | {target:g}x, {verdict} |",
        flush=True,
    )


def seconds(taken: float) -> str:
    return f"{taken:.3g} s" if taken >= 1 else f"{1000 * taken:.3g} ms"


def graded(cases: int, entries: int) -> tuple[Truth[Grades], list[Grades]]:
    random = np.random.default_rng(1)
    labels = random.choice(5, cases, p=SHARES)
    answers = []
    for noise in random.uniform(0.4, 0.7, entries):
        seen = labels + random.normal(0, noise, cases)
        odds = np.exp(-((seen[:, None] - np.arange(5)) ** 2) + random.normal(0, 0.3, (cases, 5)))
        answers.append(Grades(odds.argmax(axis=1), odds / odds.sum(axis=1, keepdims=True)))
    return Truth(tuple(Case(f"{i:06}") for i in range(cases)), Grades(labels)), answers


def scored(truth: Truth[Grades], answers: list[Grades], keys: Any = KEYS) -> list[Scores]:
    """From checked answers to intervals, drawing the resamples too."""
    resamples = Resamples(truth)
    return [score(RULES, RULES.tally(truth, each), resamples, keys=keys) for each in answers]


def intervals(cases: int, target: float) -> None:
    truth, answers = graded(cases, 1)
    ours, (scores,) = timed(partial(scored, truth, answers))
    # No peer has run yet on this many cases, so the process's peak is ours.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )
    found = np.array([list(scores.metrics[key].model_dump().values()) for key in KEYS])
    assert answers[0].probabilities is not None
    inputs = (truth.answers.labels, answers[0].labels, answers[0].probabilities)
    others = {}
    # The same seed draws the same resamples, so even the limits agree.
    others["SciPy"], expected = timed(partial(peers.scipy_intervals, *inputs))
    assert_allclose(found, expected, rtol=0, atol=1e-9)
    others["rapidstats"], expected = timed(partial(peers.rapidstats_intervals, *inputs))
    assert_allclose(found[1:, 0], expected, rtol=0, atol=1e-9)
    row(f"Intervals, {cases:,} cases (peak {peak} MB)", ours, others, target)


def lesions(style: str) -> list[tuple[Array, Array]]:
    random = np.random.default_rng(2)
    pairs = []
    for _ in range(MASKS):
        truth, answer = np.zeros((2, SIDE, SIDE), np.uint8)
        for _ in range(random.integers(1, 4)):
            centre, radii, angle = (
                random.normal(400, 60, 2),
                random.uniform(8, 60, 2),
                random.uniform(0, 180),
            )
            for mask, error in ((truth, 0), (answer, 4)):
                at, size = (
                    np.abs(v + random.normal(0, error, 2)).astype(int).tolist()
                    for v in (centre, radii)
                )
                cv2.ellipse(mask, at, size, angle, 0, 360, [1], -1)
        if style == "stray pixels":
            answer[tuple(random.integers(0, SIDE, (2, 30)))] = 1
        if style == "noise":
            truth, answer = random.integers(0, 2, (2, SIDE, SIDE), np.uint8)
        pairs.append((truth > 0, answer > 0))
    return pairs


def masks(style: str, target: float) -> None:
    pairs = lesions(style)
    ours, found = timed(lambda: np.array([overlap(*pair, 1)[3:] for pair in pairs]))
    others = {}
    others["medpy"], expected = timed(lambda: [peers.medpy_metrics(*pair) for pair in pairs])
    assert_allclose(found, expected, rtol=0, atol=1e-9)
    others["surface-distance"], expected = timed(
        lambda: [peers.surface_distance_metrics(*pair)[0] for pair in pairs]
    )
    assert_allclose(found[:, 0], expected, rtol=0, atol=1e-9)
    row(f"{MASKS} masks, {style}", ours, others, target)


def leaderboard(work: str, keys: Any) -> None:
    truth, answers = graded(915, 100)

    def everything() -> None:
        entries = {str(i): each.contender for i, each in enumerate(scored(truth, answers, keys))}
        values, draws = zip(*entries.values(), strict=True)
        assert len(standings(values, draws, lower_is_better=False)) == 100
        assert len(all_pairs(entries, lower_is_better=False)) == 4950

    one, _ = timed(partial(scored, truth, answers[:1], keys))
    hundred, _ = timed(everything)
    verdict = "met" if hundred <= 40 * one else "missed"
    print(
        f"| 100 entries, {work} | {seconds(hundred)} | one entry {seconds(one)} "
        f"| {hundred / one:.1f}x the cost | at most 40x, {verdict} |"
    )


if __name__ == "__main__":
    print("| Work | Snellen | Peers | Against the faster | Target |\n" + "| --- " * 5 + "|")
    intervals(915, 20)
    intervals(100_000, 15)
    masks("compact lesions", 5)
    masks("stray pixels", 15)
    masks("noise", 1.5)
    leaderboard("those five metrics", KEYS)
    leaderboard("MMAC's four metrics", RULES.metrics)
    leaderboard("every metric", None)
