"""An evaluation's figures as files."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from snellen_evaluator.api import Loaded
from snellen_evaluator.errors import InputError
from snellen_evaluator.evaluation import Evaluation
from snellen_evaluator.figures import render
from snellen_evaluator.files.images import decode
from snellen_evaluator.hard_cases import case_photo


def write_figures(
    evaluation: Evaluation, loaded: Loaded, photos: Mapping[str, Path], folder: Path
) -> None:
    """SVGs, with a sub-folder per entry, and the hardest cases' `photos` as JPEGs."""
    try:
        for name, content in _files(evaluation, loaded, photos):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error


def _files(
    evaluation: Evaluation, loaded: Loaded, photos: Mapping[str, Path]
) -> Iterator[tuple[str, bytes]]:
    for plot in evaluation.plots:
        yield f"{plot.key}.svg", render(plot.draw())
    for place, entry in enumerate(evaluation.entries, 1):
        for plot in entry.plots:
            yield f"{place}-{_safe(entry.name)}/{_safe(plot.key)}.svg", render(plot.draw())
    answers = list(loaded.answers.values())
    for place, case in enumerate(evaluation.hard_cases.cases, 1):
        if path := photos.get(case.image):
            photo = decode(path.read_bytes(), path.name)
            name = _safe(f"{place}-{case.image} {case.lesion}".strip())
            yield (
                f"hard-cases/{name}.jpg",
                case_photo(loaded.rules, loaded.truth, answers, case.index, photo),
            )


def _safe(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name)[:80]
