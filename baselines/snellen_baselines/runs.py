"""A run's folder: what it was started with, and files that a kill cannot leave half-written."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snellen_baselines.portable.design import WEIGHTS_FILE
from snellen_evaluator.errors import InputError

RUN_FILE = "run.json"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once it is written."""
    temporary = path.with_name(f".partial-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def check_reusable(folder: Path, settings: Mapping[str, Any]) -> None:
    """A folder may be new, empty, or hold an earlier start of the very same run."""
    if (folder / RUN_FILE).exists():
        earlier = read_settings(folder)
        if changed := [name for name, value in settings.items() if earlier.get(name) != value]:
            raise InputError(
                f"{folder} holds a run that differs in: {', '.join(changed)}. "
                "Repeat its command to resume it, or choose another --out."
            )
    elif folder.exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} is in use, and not by a run. Choose another --out.")


def write_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    with replacing(folder / RUN_FILE) as temporary:
        temporary.write_text(json.dumps(settings, indent=2), encoding="utf-8")


def read_settings(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / RUN_FILE).read_bytes()))


def is_finished(folder: Path) -> bool:
    return (folder / WEIGHTS_FILE).exists()


def require_finished(folder: Path) -> None:
    if not (folder / RUN_FILE).is_file():
        raise InputError(f"{folder} is not a run. Give the --out of `snellen baseline train`.")
    if not is_finished(folder):
        raise InputError(f"{folder} has not finished. Repeat its `train` command to resume it.")
