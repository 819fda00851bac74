"""An evaluation's figures as files."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from snellen_evaluator.cases import Truth
from snellen_evaluator.errors import InputError
from snellen_evaluator.evaluation import Evaluation
from snellen_evaluator.figures import render
from snellen_evaluator.files.images import decode
from snellen_evaluator.hard_cases import case_photo
from snellen_evaluator.kinds.rules import Rules


def write_figures(
    evaluation: Evaluation,
    rules: Rules[Any],
    truth: Truth[Any],
    photos: Mapping[str, Path],
    folder: Path,
) -> None:
    """SVGs, with a sub-folder per entry, and the hardest cases' `photos` as JPEGs."""
    try:
        for name, content in _files(evaluation, rules, truth, photos):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error


def _files(
    evaluation: Evaluation, rules: Rules[Any], truth: Truth[Any], photos: Mapping[str, Path]
) -> Iterator[tuple[str, bytes]]:
    for plot in (*evaluation.plots, *(evaluation.panel.plots() if evaluation.panel else ())):
        yield f"{plot.key}.svg", render(plot.draw())
    for place, entry in enumerate(evaluation.entries, 1):
        for plot in entry.plots:
            yield f"{place}-{_safe(entry.name)}/{_safe(plot.key)}.svg", render(plot.draw())
    answers = [entry.answers for entry in evaluation.entries if entry.kind == "model"]
    for place, case in enumerate(evaluation.hard_cases.cases, 1):
        if path := photos.get(case.image):
            photo = decode(path.read_bytes(), path.name)
            name = _safe(f"{place}-{case.image} {case.lesion}".strip())
            yield (
                f"hard-cases/{name}.jpg",
                case_photo(rules, truth, answers, case.index, photo),
            )


def _safe(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name)[:80]
