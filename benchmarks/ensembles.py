"""Time an ensemble beside the scoring of one entry, and measure a mask ensemble's memory.

python benchmarks/ensembles.py
"""

import time
import timeit
import tracemalloc
from functools import partial

import cv2
import numpy as np

from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.ensembles.analysis import analyse
from snellen_evaluator.ensembles.recipes import Recipe, combine
from snellen_evaluator.files.masks import Mask
from snellen_evaluator.kinds.classification import Classification
from snellen_evaluator.kinds.segmentation import Segmentation
from snellen_evaluator.readers.panel import compare_with_readers
from snellen_evaluator.readers.reading import Reads
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import score

CASES, PATIENTS, MEMBERS, READERS, SIDE, TARGET = 915, 475, 7, 5, 800, 10
GRADING = Classification(labels=range(5))
MASKS = Segmentation(lesions=["Spot"])


def speed():
    random = np.random.default_rng(0)
    labels = random.choice(5, CASES, p=(0.35, 0.35, 0.2, 0.06, 0.04))

    def simulated():
        seen = labels + random.normal(0, 0.55, CASES)
        odds = np.exp(-((seen[:, None] - np.arange(5)) ** 2))
        return GRADING.from_probabilities(odds / odds.sum(axis=1, keepdims=True))

    cases = GRADING.cases_of(labels)
    patients = {"patient": tuple(str(i % PATIENTS) for i in range(CASES))}
    truth = Truth(cases, GRADING.from_arrays(labels, cases), patients)
    members = {f"model {i}": simulated() for i in range(MEMBERS)}
    reads = {
        f"reader {i}": Reads(cases, GRADING.from_arrays(simulated().labels, cases))
        for i in range(READERS)
    }

    def one(keys):
        score(GRADING, GRADING.tally(truth, members["model 0"]), Resamples(truth), keys=keys)

    def ensemble(method, keys, *, analysed=False):
        drawn, recipe = Resamples(truth), Recipe(method)
        stats = GRADING.tally(truth, combine(GRADING, recipe, members, cases))
        score(GRADING, stats, drawn, keys=keys)
        compare_with_readers(GRADING, truth, reads, {"ensemble": stats}, drawn)
        if analysed:
            theirs = {name: GRADING.tally(truth, given) for name, given in members.items()}
            analyse(GRADING, truth, drawn, recipe, members, theirs, whole=stats)

    work = {
        "Scoring one entry, with intervals": one,
        "A vote, with intervals and the reader comparison": partial(ensemble, "vote"),
        "A mean, likewise": partial(ensemble, "mean"),
        "That, with gain, leave-one-out and agreement": partial(ensemble, "mean", analysed=True),
    }
    sets = (None, GRADING.metrics)
    times = {name: [timed(partial(each, keys)) for keys in sets] for name, each in work.items()}
    title = f"{MEMBERS} classifiers, {CASES} cases, {READERS} readers; target {TARGET}x"
    print(f"| {title} | Every metric | MMAC's four metrics |\n| --- | --- | --- |")
    for name, row in times.items():
        pairs = zip(row, next(iter(times.values())), strict=True)
        cells = (f"{1000 * taken:.1f} ms, {taken / unit:.1f}x" for taken, unit in pairs)
        print(f"| {name} | {' | '.join(cells)} |")


def timed(work):
    """The processor's time, which other work on the machine disturbs less than the clock's."""
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=15))


def blot(image, member):
    random = np.random.default_rng([image, member])
    centre = np.random.default_rng(image).integers(200, 600, 2) + random.integers(-8, 9, 2)
    drawn = cv2.circle(
        np.zeros((SIDE, SIDE), np.uint8), centre.tolist(), int(random.integers(40, 60)), 1, -1
    )
    return Mask.of(drawn > 0)


def memory():
    print(f"\n| {MEMBERS} members' masks of {SIDE}x{SIDE} | Packed | Working | If unpacked |")
    print("| --- | --- | --- | --- |")
    for images in (2, 10, 100, 400):
        cases = tuple(Case(f"{i:04}", "Spot", (SIDE, SIDE)) for i in range(images))
        tracemalloc.start()
        masks = [tuple(blot(i, member) for i in range(images)) for member in range(MEMBERS + 1)]
        truth, members = Truth(cases, masks[0]), {str(i): m for i, m in enumerate(masks[1:])}
        tracemalloc.reset_peak()
        combined = combine(MASKS, Recipe("vote"), members, cases)
        MASKS.tally(truth, combined)
        MASKS.combining().likeness(masks[1:])
        held, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        unpacked = images * (MEMBERS + 2) * SIDE**2
        if images > 2:  # The first round pays for imports.
            cells = (f"{size / 1e6:,.1f} MB" for size in (held, peak - held, unpacked))
            print(f"| {images} images | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    speed()
    memory()
