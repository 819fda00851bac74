"""The report of an evaluation that was made from files or arrays, with no server."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snellen_evaluator.cases import Truth
from snellen_evaluator.errors import InputError
from snellen_evaluator.evaluation import Evaluation
from snellen_evaluator.files.images import decode
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.report.files import report_files, write_folder
from snellen_evaluator.report.material import Material


def write_report(
    evaluation: Evaluation,
    rules: Rules[Any],
    truth: Truth[Any] | None,
    folder: Path,
    *,
    title: str,
    synthetic: bool,
    splits: Mapping[str, Truth[Any]],
    photos: Mapping[str, Path] | None,
) -> None:
    def photo(image: str) -> Any:
        if not photos or image not in photos:
            raise InputError(
                f"The report needs the photo of {image}, which is not among the images."
            )
        return decode(photos[image].read_bytes(), photos[image].name)

    material = Material(
        evaluation=evaluation,
        rules=rules,
        truth=truth,
        answers=lambda name: evaluation[name].answers,
        title=title or f"{rules.kind.capitalize()} results",
        provenance="Predictions were scored as they were given; no model was run.",
        dataset=f"The truth has the SHA-256 hash {digest(rules, truth)}." if truth else "",
        synthetic=synthetic,
        splits={**splits, "Evaluated": truth} if truth else {},
        photo=None if photos is None else photo,
    )
    write_folder(report_files(material), folder)


def digest(rules: Rules[Any], truth: Truth[Any]) -> str:
    """The same whatever the file's format and the order of its rows."""
    found = hashlib.sha256(repr((truth.cases, sorted(truth.columns.items()))).encode())
    for answer in rules.reading().as_returns(truth.answers):
        found.update(answer.tobytes())
    return found.hexdigest()
