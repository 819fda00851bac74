import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from snellen_platform import home
from snellen_platform.commands.baseline import require_extra
from snellen_platform.commands.serve import Port, running

if TYPE_CHECKING:
    from snellen_platform.challenges.access import Viewer
    from snellen_platform.demo.play import Demo


def demo(
    check: Annotated[
        bool, typer.Option("--check", help="Print the leaderboards and exit.")
    ] = False,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Also train small baselines, and submit them.")
    ] = False,
    port: Port = 8000,
) -> None:
    """Play a complete synthetic challenge, and then serve it."""
    import tempfile

    if baselines:
        require_extra()
    with ExitStack() as stack:
        # Unless an installation is named, the demo leaves nothing behind.
        throwaway = not (os.environ.get("SNELLEN_HOME") or os.environ.get("DATABASE_URL"))
        if throwaway:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="snellen-demo-"))
            os.environ["SNELLEN_HOME"] = folder
        os.environ.setdefault("SNELLEN_LOG_LEVEL", "WARNING")
        home.start()
        from snellen_platform.demo.play import Demo

        address, stopping = stack.enter_context(running("127.0.0.1", 0 if check else port, 1))
        _say("Drawing and importing a synthetic challenge.")
        played = Demo(home.home() / "demo", administrator=throwaway)
        complete = _play(played, stopping.is_set, baselines=baselines)
        if check:
            raise typer.Exit(0 if complete else 1)
        print(f"\nThe challenge is at {address}{played.challenge.get_absolute_url()}\n")
        for username, password in played.passwords.items():
            print(f"  {username:18} {password}")
        print(f"\nThe teams' files are in {played.uploads}. Ctrl-C ends the demo.", flush=True)
        stopping.wait()


def _play(played: "Demo", stopped: Callable[[], bool], *, baselines: bool) -> bool:
    """Whether every model ran and was scored."""
    from snellen_evaluator.sandbox.engine import EngineUnavailable
    from snellen_platform.submissions.models import Run
    from snellen_platform.work import machine

    _say("Fitting the teams' models, and submitting them for validation.")
    played.submit_all()
    if baselines:
        _say("Training a baseline for each task.")
        played.submit_baselines()
    try:
        machine.connect()
    except EngineUnavailable as error:
        played.wait(stopped, Run.State.SCORING)
        _print_phase(played.organiser, "validation")
        _say(f"{error} Only the prediction files were scored; the models wait.")
        return False
    played.wait(stopped, *Run.ACTIVE)
    _say("The deadline passes. Each team's best model runs on the hidden test set.")
    played.close_validation()
    failed = played.wait(stopped, *Run.ACTIVE)
    played.add_ensembles_and_readers()
    played.publish()
    _print_phase(played.organiser, "test")
    for run in failed:
        logs = "".join(part.log for part in run.parts.all())
        _say(f"{run.submission.file_name} failed: {run.reason}. {run.detail}\n{logs}")
    return not failed


def _print_phase(viewer: "Viewer", phase: str) -> None:
    from snellen_platform.api import scores
    from snellen_platform.client import showing

    for round in viewer.rounds().filter(phase__slug=phase):
        print()
        showing.leaderboard(scores.leaderboard(viewer, round).model_dump())


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
