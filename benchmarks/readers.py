"""Time the comparison with readers, and count its false positives, on simulated reads.

python benchmarks/readers.py [STUDIES]
"""

import sys
import timeit

import numpy as np

from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.kinds.classification import Classification, Grades
from snellen_evaluator.readers.panel import compare_with_readers
from snellen_evaluator.readers.reading import Reads
from snellen_evaluator.readers.verdicts import against_readers
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import score

CASES, READERS, ENTRIES = 915, 5, 7
RULES = Classification(labels=range(5))
SHARES = (0.35, 0.35, 0.2, 0.06, 0.04)
NAMES = tuple(Case(f"{i:04}") for i in range(CASES))


def simulate(random, entries):
    """Models and the average reader are equally sensitive. All find the same cases hard."""
    labels = random.choice(5, CASES, p=SHARES)
    hard = random.uniform(0.2, 1.8, CASES)

    def answer(error_rate):
        wrong = random.random(CASES) < error_rate * hard
        return Grades(np.where(wrong, (labels + random.choice([1, 4], CASES)) % 5, labels))

    readers = {f"reader {i}": answer(random.normal(0.25, 0.02)) for i in range(READERS)}
    return Truth(NAMES, Grades(labels)), readers, {str(i): answer(0.25) for i in range(entries)}


def tallied(truth, answers):
    return {name: RULES.tally(truth, given) for name, given in answers.items()}


def speed():
    truth, readers, models = simulate(np.random.default_rng(0), ENTRIES)
    drawn, stats, theirs = Resamples(truth), tallied(truth, models), tallied(truth, readers)
    reads = {name: Reads(truth.cases, given) for name, given in readers.items()}
    keys = RULES.reading().compared
    work = {
        "Scoring one entry, with its resamples": lambda: score(RULES, stats["0"], Resamples(truth)),
        f"Testing {ENTRIES} entries against {READERS} readers": lambda: against_readers(
            RULES, stats, theirs, drawn, keys, None, "readers"
        ),
        "The same, with every interval and agreement": lambda: compare_with_readers(
            RULES, truth, reads, stats, drawn
        ),
    }
    print(f"| {CASES} cases | Time |\n| --- | --- |")
    for title, run in work.items():
        print(f"| {title} | {1000 * min(timeit.repeat(run, number=1, repeat=30)):.1f} ms |")


def false_positives(studies):
    random, found = np.random.default_rng(1), []
    for _ in range(studies):
        truth, readers, models = simulate(random, 1)
        sides = tallied(truth, models), tallied(truth, readers)
        drawn = Resamples(truth, count=20)
        (test,) = against_readers(RULES, *sides, drawn, ["sensitivity"], None, "readers")
        found.append((test.p < 0.05, test.mmac_p < 0.05))
    print(f"\n| {studies:,} studies with no true difference | p < 0.05 |\n| --- | --- |")
    for title, share in zip(
        ("Obuchowski-Rockette", "MMAC's t test"), np.mean(found, 0), strict=True
    ):
        print(f"| {title} | {share:.1%} |")


if __name__ == "__main__":
    speed()
    false_positives(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
