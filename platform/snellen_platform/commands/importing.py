import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from snellen_evaluator.errors import printable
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
    slug: Annotated[str, typer.Option(help="Its name in addresses, in place of its own.")] = "",
) -> None:
    """Check and import a folder with a challenge.yaml, the MMAC download, or an export."""
    home.start()
    from snellen_evaluator.challenge.locate import locate
    from snellen_platform.challenges.importing import import_challenge, unused_slug
    from snellen_platform.exports.archive import is_export
    from snellen_platform.exports.loading import import_export
    from snellen_platform.operations.runtime import packages_notice
    from snellen_platform.work import blobs

    slug = slug and unused_slug(slug)
    if is_export(path):
        imported = import_export(path, slug=slug, track=show_progress)
    else:
        with blobs.scratch() as scratch:
            spec = locate(path, scratch, spec_file=challenge)
            spec = spec.model_copy(update={"slug": slug or spec.slug})
            imported = import_challenge(spec, show_progress)
    print(f"Imported {printable(imported.title)}, at {imported.get_absolute_url()}")
    for task in imported.tasks.all():
        for dataset in task.datasets.all():
            truth = dataset.truth
            contents = f"{truth.contents}, {truth}" if truth else "no data yet"
            print(f"  {dataset} ({dataset.access}): {contents}")
            if truth and truth.note:
                print(f"    {printable(truth.note)}")
    if notice := packages_notice():
        print(notice, file=sys.stderr)
