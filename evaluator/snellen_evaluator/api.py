"""`evaluate`: paths, arrays or data frames in, an `Evaluation` out."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Sized
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Protocol, cast

from numpy.typing import ArrayLike

from snellen_evaluator.cases import Size, Truth, TruthSource
from snellen_evaluator.errors import InputError
from snellen_evaluator.evaluation import Evaluation, evaluate_answers
from snellen_evaluator.files.mask_cases import AbsentMasks
from snellen_evaluator.files.patient_fields import BLANKS
from snellen_evaluator.files.tables import column_name
from snellen_evaluator.kinds import infer_rules, infer_rules_from_arrays
from snellen_evaluator.kinds.rules import Rules

Location = str | PathLike[str]


class Frame(Protocol):
    """A pandas data frame, or a series indexed by image."""

    def to_csv(self, path: Path, /) -> object: ...


# A file or folder; a data frame; or an array with a row per case (for masks, one per lesion).
Data = Location | Frame | ArrayLike | Mapping[str, ArrayLike]


def evaluate(
    task: str | Rules[Any],
    truth: Data,
    predictions: Mapping[str, Data] | Iterable[Location] | Location,
    *,
    labels: Sequence[int] | Mapping[int, str] | None = None,
    positive_from: int | None = None,
    lesions: Sequence[str] | None = None,
    absent_masks: AbsentMasks = None,
    tolerance: float | None = None,
    unit: str | None = None,
    metrics: Sequence[str] | None = None,
    ranking: Sequence[str] | Mapping[str, float] | None = None,
    image_column: str | None = None,
    target_column: str | None = None,
    tables: Sequence[Location] = (),
    exclude: Sequence[str] = (),
    image_sizes: Mapping[str, Size] | None = None,
    columns: Mapping[str, Iterable[object]] | None = None,
    by: Sequence[str] = (),
    hardest: int = 10,
    resamples: int = 1000,
    seed: int = 0,
) -> Evaluation:
    """Score and compare `predictions`: paths, or any data by the entry's name.

    `task` is a kind or a challenge's rules. Files and data frames are matched by image, and
    arrays by position. `columns` gives patients and other fields of a truth that is an array.
    Input that cannot be used raises `InputError`. docs/evaluate.md describes the rest.
    """
    declared = {
        "labels": labels,
        "positive_from": positive_from,
        "lesions": lesions,
        "absent_masks": absent_masks,
        "tolerance": tolerance,
        "unit": unit,
        "metrics": metrics,
        "ranking": ranking,
    }
    named = predictions if isinstance(predictions, Mapping) else name_entries(predictions)
    if not named:
        raise InputError("There are no predictions to evaluate.")
    if _names_images(truth):
        if columns:
            raise InputError(
                "`columns` is for a truth given as an array. Use `tables` with a file."
            )
        with TemporaryDirectory() as folder:
            source = TruthSource(
                _as_file(truth, Path(folder, "truth")),
                tuple(map(Path, tables)),
                image_column,
                target_column,
                frozenset(exclude),
                image_sizes,
            )
            loaded = load_files(task, source, named, declared)
    elif tables or exclude or image_column or target_column or image_sizes:
        raise InputError(
            "A truth given as an array has no image names or column names to refer to."
        )
    else:
        loaded = _load_arrays(task, truth, named, declared, columns or {})
    return evaluate_answers(*loaded, by=by, hardest=hardest, resamples=resamples, seed=seed)


class Loaded(NamedTuple):
    rules: Rules[Any]
    truth: Truth[Any]
    answers: dict[str, Any]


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
    declared: Mapping[str, Any],
) -> Loaded:
    kind, fields = _declare(task, declared)
    rules = infer_rules(kind, source, **fields)
    truth = rules.read_truth(source)
    answers = {}
    with TemporaryDirectory() as folder:
        for name, data in predictions.items():
            if not _names_images(data):
                raise InputError(
                    f"{name} names no images. Give a file or a data frame, as the truth is."
                )
            path = _as_file(data, Path(folder, "predictions"))
            shown = str(data) if isinstance(data, str | PathLike) else name
            answers[name] = rules.read(path, truth.cases, name=shown, like=source)
    return Loaded(rules, truth, answers)


def _load_arrays(
    task: str | Rules[Any],
    values: Any,
    predictions: Mapping[str, Data],
    declared: Mapping[str, Any],
    columns: Mapping[str, Iterable[object]],
) -> Loaded:
    for name, data in {"The truth": values, **predictions}.items():
        if _names_images(data) or not isinstance(data, Sized) or not len(data):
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
    return Loaded(rules, truth, {name: checked(name, data) for name, data in predictions.items()})


def _declare(task: str | Rules[Any], declared: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    given = {field: value for field, value in declared.items() if value is not None}
    if isinstance(task, str):
        return task, given
    return task.kind, task.model_dump(exclude={"kind"}) | given


def _names_images(data: Any) -> bool:
    if hasattr(data, "to_csv"):
        return hasattr(data, "columns") or all(isinstance(label, str) for label in data.index)
    return isinstance(data, str | PathLike)


def _as_file(data: Data, scratch: Path) -> Path:
    """A data frame goes through the reader that files do, and gets the same checks."""
    if isinstance(data, str | PathLike):
        return Path(data)
    cast(Frame, data).to_csv(scratch)
    return scratch
