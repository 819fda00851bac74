from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from snellen_platform import home


def show_progress(items: Iterable[Any], description: str, total: int) -> Iterable[Any]:
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True))


def import_(
    path: Annotated[Path, typer.Argument(help="A folder or zip, or a challenge.yaml.")],
    challenge: Annotated[
        Path | None,
        typer.Option(help="A challenge.yaml kept elsewhere. Its paths start from PATH."),
    ] = None,
) -> None:
    """Check and import a challenge: a folder with a challenge.yaml, or the MMAC download."""
    home.start()
    from snellen_evaluator.challenge.locate import locate
    from snellen_platform.challenges.importing import import_challenge
    from snellen_platform.work import blobs

    with blobs.scratch() as scratch:
        imported = import_challenge(locate(path, scratch, spec_file=challenge), show_progress)
    print(f"Imported {imported.title}, at {imported.get_absolute_url()}")
    for task in imported.tasks.all():
        for dataset in task.datasets.all():
            truth = dataset.truth
            contents = f"{truth.count:,} cases, {truth}" if truth else "no data yet"
            print(f"  {dataset} ({dataset.access}): {contents}")
