"""A few cases for a kit, made only of what a team may download anyway."""

import csv
import io
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from snellen_evaluator.cases import Case
from snellen_evaluator.challenge.spec import Access
from snellen_evaluator.files.images import image_id
from snellen_platform.challenges import versions
from snellen_platform.challenges.models import Dataset, Task
from snellen_platform.work import blobs

IMAGES = 8


def source_of(task: Task) -> Dataset | None:
    """One with public labels, if there is one."""
    filled = task.datasets.filter(truth__isnull=False).select_related("truth__images")
    return (
        filled.filter(access=Access.PUBLIC).first() or filled.filter(access=Access.IMAGES).first()
    )


def files_of(dataset: Dataset) -> dict[str, bytes]:
    version, task, rules = dataset.truth, dataset.task, dataset.task.rules
    assert version
    known = versions.cases_of(version.cases)
    images = _spread(known.cases)
    cases = [case for case in known.cases if case.image in images]
    with blobs.scratch() as folder:
        if dataset.access == Access.PUBLIC:
            truth = versions.read_truth(rules, version)
            answers = rules.gather([(truth.cases, truth.answers)], cases)
        else:
            answers = _made_up(task, cases, folder)
        rules.write(answers, cases, folder / "truth")
        files = {f"truth{rules.suffix}": (folder / "truth").read_bytes()}
    fields = [field for field in task.patient_fields if field in known.columns]
    rows = {
        case.image: [case.image, *(known.columns[field][row] for field in fields)]
        for row, case in enumerate(known.cases)
        if case.image in images
    }
    table = io.StringIO()
    csv.writer(table).writerows([["image", *fields], *rows.values()])
    files["patients.csv"] = table.getvalue().encode()
    with blobs.local(version.images.archive) as path, zipfile.ZipFile(path) as archive:
        wanted = [name for name in archive.namelist() if image_id(name) in images]
        return files | {f"images/{name}": archive.read(name) for name in wanted}


def _spread(cases: Sequence[Case]) -> set[str]:
    """Evenly through the set, which may be sorted by label, and some of every lesion."""
    groups: dict[str, list[str]] = {}
    for case in cases:
        groups.setdefault(case.lesion, []).append(case.image)
    each = max(2, IMAGES // len(groups))
    return {
        images[place * len(images) // each] for images in groups.values() for place in range(each)
    }


def _made_up(task: Task, cases: Sequence[Case], folder: Path) -> Any:
    """What the starter model says of plain grey pictures, where the real labels are withheld."""
    (folder / "task.json").write_text(task.rules.model_dump_json())
    model = task.rules.starter()
    model.load(str(folder))
    returns = []
    for case, shade in zip(cases, np.linspace(0, 255, len(cases)), strict=True):
        grey = np.full((*(case.size or (1, 1)), 3), shade, np.uint8)
        returns.append(np.asarray(model.predict(grey, *filter(None, [case.lesion]), {})))
    return task.rules.from_returns(returns, cases)
