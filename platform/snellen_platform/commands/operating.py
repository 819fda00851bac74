import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from snellen_evaluator.errors import InputError, count, printable, some
from snellen_platform import home
from snellen_platform.commands.importing import show_progress


def doctor(
    web_only: Annotated[
        bool, typer.Option("--web-only", help="This machine runs no containers.")
    ] = False,
) -> None:
    """Check the database, broker, storage, engine, runtime, GPU and disk."""
    home.start(migrate=False)
    from snellen_platform.operations.doctor import Verdict, examine

    failed = False
    for finding in examine(containers=not web_only):
        print(f"{finding.verdict:8} {finding.subject:11} {printable(finding.text)}", flush=True)
        failed |= finding.verdict == Verdict.FAILED
    raise typer.Exit(1 if failed else 0)


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder, or an earlier backup to add to.")],
) -> None:
    """Copy the database and the stored files, while the site runs."""
    home.start()
    from snellen_platform.operations.backups import back_up

    with _explained():
        made, manifest = back_up(folder, show_progress)
    print(f"Saved {count(manifest.rows, 'row')} and {count(len(manifest.blobs), 'file')}: {made}")
    _report_lost(manifest.lost)


def restore(
    folder: Annotated[Path, typer.Argument(help="A backup's folder, or one dated folder in it.")],
) -> None:
    """Fill an empty installation from a backup, on either database and either storage."""
    home.start()
    from snellen_platform.operations import backups

    with _explained():
        used, manifest = backups.restore(folder, show_progress)
    contents = f"{count(manifest.rows, 'row')} and {count(len(manifest.blobs), 'file')}"
    print(f"Restored {contents} from {used}")
    if backups.has_other_key(manifest):
        print("The secret key differs from the backup's, so password reset links have lapsed.")
    _report_lost(manifest.lost)


@contextmanager
def _explained() -> Iterator[None]:
    from snellen_platform.work.storage import store

    try:
        yield
    except store().errors as error:
        raise InputError(f"The copy stopped, and can be started again: {error}") from error


def _report_lost(digests: list[str]) -> None:
    if digests:
        lost = f"{count(len(digests), 'stored file')} ({some(digests)})"
        print(f"The backup lacks {lost}, which the site had lost or damaged.", file=sys.stderr)
        raise typer.Exit(1)
