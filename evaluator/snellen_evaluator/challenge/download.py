"""Finds MMAC's datasets in its download, by the names of images: people rename all else."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from snellen_evaluator.errors import InputError, some
from snellen_evaluator.files.archives import is_debris, open_zip
from snellen_evaluator.files.columns import read_sheet
from snellen_evaluator.files.images import SUFFIXES, decode

_NAME = re.compile(r"mmac_task_([123])_(train|val|test)[a-z]*_(?:(LC|CNV|FS)_)?\d+", re.IGNORECASE)
_TASKS = {"1": "classification", "2": "segmentation", "3": "regression"}
_SPLITS = {"train": "train", "val": "validation", "test": "test"}
_LESIONS = {"LC": "Lacquer_Cracks", "CNV": "Choroidal_Neovascularization", "FS": "Fuchs_Spot"}
_TARGETS = {"classification": "myopic_maculopathy_grade", "regression": "spherical_equivalent"}


def find_datasets(folders: list[Path]) -> dict[str, Any]:
    """The `tasks` of a challenge.yaml that uses the preset."""
    found: dict[tuple[str, str], dict[str, Any]] = {}
    seen: set[tuple[Path, str, str, str]] = set()
    for path in (path for folder in folders for path in _files(folder)):
        is_table = path.suffix.lower() in (".csv", ".tsv", ".xlsx")
        name, columns = _glance(path) if is_table else (path.stem, [])
        if not (match := _NAME.match(name)):
            continue
        task, split = _TASKS[match[1]], _SPLITS[match[2].lower()]
        lesion = _LESIONS.get((match[3] or "").upper(), "")
        dataset = found.setdefault((task, split), {"images": [], "tables": [], "labels": []})
        if is_table:
            dataset["labels" if _TARGETS.get(task) in columns else "tables"].append(path)
        elif (
            path.suffix.lower() in SUFFIXES
            and (key := (path.parent, task, split, lesion)) not in seen
        ):
            seen.add(key)
            if lesion and _is_mask(path):
                dataset.setdefault("truth", {})[lesion] = path.parent
            elif path.parent not in dataset["images"]:
                dataset["images"].append(path.parent)
    tasks: dict[str, Any] = {}
    for (task, split), dataset in found.items():
        tasks.setdefault(task, {"datasets": {}})["datasets"][split] = _described(
            task, split, dataset
        )
    return {task: tasks.get(task) for task in _TASKS.values()} if tasks else {}


def find_zips(folder: Path) -> list[Path]:
    def holds_mmac(path: Path) -> bool:
        with open_zip(path) as archive:
            return any(_NAME.match(inner.name) for inner in archive.files)

    near = sorted((*folder.glob("*.zip"), *folder.glob("*/*.zip")))
    return [path for path in near if not is_debris(path) and holds_mmac(path)]


def _files(folder: Path) -> list[Path]:
    inner = (path for path in folder.rglob("*") if not is_debris(path.relative_to(folder)))
    return sorted(filter(Path.is_file, inner))


def _glance(path: Path) -> tuple[str, list[str]]:
    """A table's first image, and its columns."""
    try:
        sheet = read_sheet(path)
    except InputError:
        if b"mmac_task_" in path.read_bytes():
            raise
        return "", []
    return sheet.images[0], list(sheet.table.columns)


def _is_mask(path: Path) -> bool:
    """A mask has its photo's name, and at most two values."""
    try:
        return len(np.unique(decode(path.read_bytes()))) <= 2
    except InputError:  # The survey reports it.
        return "groundtruth" in str(path).lower()


def _described(task: str, split: str, found: dict[str, Any]) -> dict[str, Any]:
    labels = found.pop("labels")
    if len(labels) > 1:
        raise InputError(f"Several tables label the {task} {split} set: {some(map(str, labels))}.")
    if labels:
        found |= {"truth": labels[0], "target_column": _TARGETS[task]}
    if not found["images"]:
        raise InputError(f"The download has labels for the {task} {split} set, but no images.")
    if "truth" not in found:
        wanted = f"table with a column {_TARGETS[task]}" if task in _TARGETS else "masks"
        raise InputError(
            f"The download has no {wanted} for the images in {found['images'][0]}. "
            "Add what is missing, or move that folder out."
        )
    return found | {"discovered": True}
