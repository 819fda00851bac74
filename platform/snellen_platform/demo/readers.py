"""Five simulated readers. Each answer is the truth, disturbed by a seeded amount of error."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.readers.reading import Reading
from snellen_platform.challenges import versions
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round
from snellen_platform.readers import reads, results, studies
from snellen_platform.readers.models import Study

# How far each strays, as a multiple of a typical reader's error, and which way they lean.
READERS = {"A": (0.7, 0.1), "B": (0.9, -0.3), "C": (1.0, 0.3), "D": (1.1, 0.0), "E": (1.3, -0.1)}
MARGIN = 0.05


def add_simulated_readers(organiser: Viewer, round: Round) -> Study:
    """Open the round's study, put its readers on the leaderboard, and store the comparison."""
    study = studies.set_up(organiser, round, instructions=round.task.description, margin=MARGIN)
    truth = versions.read_truth(round.task.rules, reads.version_of(study))
    reading, rows = round.task.rules.reading(), {}
    for seed, (letter, (spread, lean)) in enumerate(READERS.items()):
        random = np.random.default_rng(seed)
        returns = (
            _DISTURB[reading.widget](reading, true, random.normal(lean, spread, 3))
            for true in reading.as_returns(truth.answers)
        )
        rows[f"Reader {letter}"] = reads.unsaved_rows(study, truth.cases, returns)
    for reader in studies.add_readers(organiser, study, rows, simulated=True):
        studies.show(organiser, reader)
    results.refresh(study)
    return study


def _grade(reading: Reading, true: Any, error: NDArray[np.float64]) -> Any:
    scale = [value for value, _ in reading.choices]
    return scale[np.clip(scale.index(true) + round(0.45 * error[0]), 0, len(scale) - 1)]


def _number(reading: Reading, true: Any, error: NDArray[np.float64]) -> Any:
    return round(4 * (true + 1.5 * error[0])) / 4


def _outline(reading: Reading, true: Any, error: NDArray[np.float64]) -> Any:
    """A hand that is a little off, and that draws generously or tightly."""
    from scipy import ndimage

    moved = ndimage.shift(true.astype(np.float32), error[1:] * len(true) / 300, order=1)
    return ndimage.gaussian_filter(moved, len(true) / 250) > np.clip(0.4 - error[0] / 8, 0.1, 0.7)


_DISTURB = {"choice": _grade, "number": _number, "brush": _outline}
