"""From paths, arrays or data frames to checked answers."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Protocol, cast

from numpy.typing import ArrayLike

from snellen_evaluator.cases import Truth, TruthSource
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.patient_fields import BLANKS
from snellen_evaluator.files.tables import column_name
from snellen_evaluator.kinds import infer_rules, infer_rules_from_arrays, infer_rules_from_reads
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.readers.loading import load_reads
from snellen_evaluator.readers.reading import Reads

Location = str | PathLike[str]


class Frame(Protocol):
    """A pandas data frame, or a series indexed by image."""

    def to_csv(self, path: Path, /) -> object: ...


# A file or folder; a data frame; or an array with a row per case (for masks, one per lesion).
Data = Location | Frame | ArrayLike | Mapping[str, ArrayLike]


class Loaded(NamedTuple):
    rules: Rules[Any]
    truth: Truth[Any]
    answers: dict[str, Any]
    reads: dict[str, Reads]


def name_entries(paths: Iterable[Location] | Location) -> dict[str, Path]:
    """Each path under its file's or folder's name; with more of the path where that is needed."""
    listed: list[Any] = [paths] if isinstance(paths, str | PathLike) else list(paths)
    if not all(isinstance(path, str | PathLike) for path in listed) or hasattr(paths, "to_csv"):
        raise InputError("Name each array or data frame: {'my model': predictions}.")
    spellings = [_spellings(Path(path)) for path in listed]
    taken = Counter(name for names in spellings for name in set(names))
    named = {}
    for path, names in zip(listed, spellings, strict=True):
        if (name := next((name for name in names if taken[name] == 1), None)) is None:
            raise InputError(f"{path} is given twice.")
        named[name] = Path(path)
    return named


def _spellings(path: Path) -> list[str]:
    full = Path(os.path.abspath(path))  # noqa: PTH100  A link keeps its own name.
    short = full.name if full.is_dir() else full.stem
    return [short, f"{full.parent.name}/{short}", full.name, str(full)]


def load_files(
    task: str | Rules[Any],
    source: TruthSource,
    predictions: Mapping[str, Data],
    readers: Mapping[str, Data],
    declared: Mapping[str, Any],
) -> Loaded:
    kind, fields = _declare(task, declared)
    rules = infer_rules(kind, source, **fields)
    truth = rules.read_truth(source)
    with _as_files(predictions) as paths:
        answers = {
            name: rules.read(path, truth.cases, name=_shown(name, predictions[name]), like=source)
            for name, path in paths.items()
        }
    with _as_files(readers) as paths:
        return Loaded(rules, truth, answers, load_reads(rules, paths, truth.cases, like=source))


def load_readers_alone(
    task: str | Rules[Any], readers: Mapping[str, Data], declared: Mapping[str, Any]
) -> tuple[Rules[Any], dict[str, Reads]]:
    kind, fields = _declare(task, declared)
    with _as_files(readers) as paths:
        rules = infer_rules_from_reads(kind, list(paths.values()), **fields)
        return rules, load_reads(rules, paths)


@contextmanager
def _as_files(named: Mapping[str, Data]) -> Iterator[dict[str, Path]]:
    for name, data in named.items():
        if not names_images(data):
            raise InputError(
                f"{name} names no images. Give a file or a data frame, as the truth is."
            )
    with TemporaryDirectory() as folder:
        yield {
            name: as_file(data, Path(folder, f"table {number}"))
            for number, (name, data) in enumerate(named.items(), 1)
        }


def _shown(name: str, data: Data) -> str:
    return str(data) if isinstance(data, str | PathLike) else name


def load_arrays(
    task: str | Rules[Any],
    values: Any,
    predictions: Mapping[str, Data],
    readers: Mapping[str, Data],
    declared: Mapping[str, Any],
    columns: Mapping[str, Iterable[object]],
) -> Loaded:
    for name, data in (("The truth", values), *predictions.items(), *readers.items()):
        if names_images(data) or not isinstance(data, Sized) or not len(data):
            raise InputError(f"{name} must be an array with a row for each case.")
    kind, fields = _declare(task, declared)
    rules = infer_rules_from_arrays(kind, values, **fields)
    cases = rules.cases_of(values)

    def checked(name: str, data: Any) -> Any:
        try:
            return rules.from_arrays(data, cases)
        except (InputError, ValueError) as error:  # NumPy refuses ragged rows.
            raise InputError(f"{name}: {error}") from error

    images = len({case.image for case in cases})
    cells = {}
    for name, column in columns.items():
        texts = ["" if cell is None or str(cell) in BLANKS else str(cell) for cell in column]
        if len(texts) != images:
            raise InputError(f"The column {name} has {len(texts):,} values for {images:,} images.")
        cells[column_name(name)] = tuple(texts[int(case.image)] for case in cases)
    truth = Truth(cases, checked("The truth", values), cells)
    answers = {name: checked(name, data) for name, data in predictions.items()}
    reads = {name: Reads(cases, checked(name, data)) for name, data in readers.items()}
    return Loaded(rules, truth, answers, reads)


def _declare(task: str | Rules[Any], declared: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    given = {field: value for field, value in declared.items() if value is not None}
    if isinstance(task, str):
        return task, given
    return task.kind, task.model_dump(exclude={"kind"}) | given


def names_images(data: Any) -> bool:
    if hasattr(data, "to_csv"):
        return hasattr(data, "columns") or all(isinstance(label, str) for label in data.index)
    return isinstance(data, str | PathLike)


def as_file(data: Data, scratch: Path) -> Path:
    """A data frame goes through the reader that files do, and gets the same checks."""
    if isinstance(data, str | PathLike):
        return Path(data)
    cast(Frame, data).to_csv(scratch)
    return scratch
