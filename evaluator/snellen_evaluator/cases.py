"""What a dataset asks, and the right answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

Answers = TypeVar("Answers")
Size = tuple[int, int]

PATIENT_COLUMNS = ("patient", "patient_id", "patientid", "patient-id")


@dataclass(frozen=True, order=True)
class Case:
    """One question: an image and, where a task has several per image, the lesion asked for."""

    image: str  # The file name without folder or extension.
    lesion: str = ""
    size: Size | None = None  # Height and width, where the answer is itself a picture.


@dataclass(frozen=True)
class Truth(Generic[Answers]):
    """Cases in sorted order, with one answer and one cell of each other column per case."""

    cases: tuple[Case, ...]
    answers: Answers
    # Lower-case names. Cells stay text; a blank one is "".
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The title of the column that the answers were read from, if they were.
    target: str = field(default="", compare=False)

    @property
    def patients(self) -> tuple[str, ...] | None:
        return next((self.columns[name] for name in PATIENT_COLUMNS if name in self.columns), None)

    def only(self, rows: Sequence[int], answers: Answers) -> "Truth[Answers]":
        """The cases of these rows, with `answers` to them."""
        columns = {name: tuple(cells[row] for row in rows) for name, cells in self.columns.items()}
        return Truth(tuple(self.cases[row] for row in rows), answers, columns)


@dataclass(frozen=True)
class TruthSource:
    """Where a truth is, as an organiser describes it."""

    # A table, or a folder or zip of masks; or one such folder per lesion.
    path: Path | Mapping[str, Path]
    # Tables of patient fields, for a truth that is not itself a table.
    tables: tuple[Path, ...] = ()
    image_column: str | None = None
    target_column: str | None = None
    # Image ids, with or without extension, to treat as if they were not there.
    exclude: frozenset[str] = frozenset()
    # The dataset's images, when they are at hand: one with no mask at all can still be a case.
    images: Mapping[str, Size] | None = None
