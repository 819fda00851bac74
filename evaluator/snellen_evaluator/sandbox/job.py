"""What goes into a run, and what comes out."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.sandbox.cache import Cache, readable_folder
from snellen_evaluator.sandbox.engine import Engine
from snellen_evaluator.sandbox.limits import Limits
from snellen_evaluator.sandbox.photos import Photos

Patient = Mapping[str, float | str | None]


@dataclass(frozen=True)
class Question:
    """A case, and all that a model may know of it beside the pixels."""

    case: Case
    patient: Patient


def questions(truth: Truth[Any], fields: Sequence[str], photos: Photos) -> list[Question]:
    """A truth's cases in the secret order, with the allowed patient fields."""
    blank = ("",) * len(truth.cases)
    columns = {field: _typed(truth.columns.get(field, blank)) for field in fields}
    asked = [
        Question(case, {field: cells[i] for field, cells in columns.items()})
        for i, case in enumerate(truth.cases)
    ]
    return sorted(asked, key=lambda question: photos.aliases[question.case.image])


def _typed(cells: Sequence[str]) -> list[float | str | None]:
    try:
        numbers = [float(cell.replace(",", ".") or "nan") for cell in cells]
    except ValueError:
        return [cell or None for cell in cells]
    return [number if math.isfinite(number) else None for number in numbers]


@dataclass(frozen=True)
class Job:
    # Unique. It labels whatever the job leaves in the engine.
    name: str
    engine: Engine
    cache: Cache
    # The job's own folder, which its caller removes.
    scratch: Path
    rules: Rules[Any]
    limits: Limits
    photos: Photos
    questions: Sequence[Question]
    # The submission's hash, under which its image may be kept for the next run.
    digest: str = ""
    # Places that no container may see.
    private: Sequence[Path] = ()
    # Told how many questions a bundle has answered. True leaves the rest unasked.
    enough: Callable[[int], bool] = lambda done: False
    # Called ten times a second while the model runs. What it raises ends the run.
    check: Callable[[], None] = lambda: None

    @property
    def cases(self) -> list[Case]:
        return [question.case for question in self.questions]

    @property
    def images(self) -> list[str]:
        return list(dict.fromkeys(case.image for case in self.cases))

    def folder(self, name: str) -> Path:
        return readable_folder(self.scratch / name)


@dataclass(frozen=True)
class Outcome:
    cases: Sequence[Case]
    answers: Any
    # From the container's start to its last answer, less any wait for frames.
    seconds: float
    # How much of that went by before the model began to answer, if that is known.
    startup: float
    log: str
    runtime: str
    used_gpu: bool
