import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from snellen_evaluator.errors import InputError, printable_lines
from snellen_platform.commands import options
from snellen_platform.commands.evaluate import show

if TYPE_CHECKING:
    from snellen_evaluator.sandbox.forms import Form
    from snellen_evaluator.sandbox.job import Job


def check(
    submission: Annotated[Path, Argument(help="A bundle, an image archive or a prediction file.")],
    truth: options.Truth,
    images: Annotated[Path, Option(help="The folder or zip of photos.")],
    task: options.Task = None,
    challenge: options.Challenge = None,
    labels: options.Labels = None,
    absent_masks: options.AbsentMasks = None,
    image_column: options.ImageColumn = None,
    target_column: options.TargetColumn = None,
    table: options.Tables = None,
    exclude: options.Exclude = None,
    gpu: Annotated[options.Text, Option(metavar="N", help="Give the model this GPU.")] = None,
    out: Annotated[Path | None, Option(help="Keep the model's predictions in this file.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Run a submission in the platform's sandbox and score it, with no server."""
    import tempfile

    from snellen_evaluator.challenge.locate import Place
    from snellen_evaluator.evaluation import evaluate_answers
    from snellen_evaluator.files.images import find_images
    from snellen_evaluator.sandbox.forms import Form, form_of
    from snellen_evaluator.sandbox.local import local_job, local_photos

    for path in (submission, images):
        if not path.exists():
            raise InputError(f"There is no {path}.")
    form = form_of(submission)
    data = options.dataset(truth, [images], table, (image_column, target_column), exclude)
    with tempfile.TemporaryDirectory(prefix="snellen-check-") as folder:
        scratch = Path(folder)
        files = find_images([Place(Path(), scratch).unpacked(images)], data.exclude)
        photos = local_photos(files)
        source = data.source(photos.sizes)
        spec = options.task_for(task, challenge, source, labels, absent_masks)
        rules, known = spec.rules, spec.rules.read_truth(source)
        if form == Form.PREDICTIONS:
            answers = rules.read(submission, known.cases, like=source)
        else:
            private = [*data.paths, scratch]
            job = local_job(spec, known, photos, scratch, private=private, gpu=gpu)
            answers = rules.gather(
                [(job.cases, _run(job, form, submission.resolve()))], known.cases
            )
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        rules.write(answers, known.cases, out)
    show(evaluate_answers(rules, known, {submission.stem: answers}), as_json=as_json)


def _run(job: "Job", form: "Form", path: Path) -> Any:
    from dataclasses import replace

    from rich.console import Console
    from rich.progress import Progress

    from snellen_evaluator.sandbox.reasons import RunFailed
    from snellen_evaluator.sandbox.run import run_model

    console = Console(stderr=True)
    try:
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("Running", total=len(job.questions))

            def advance(done: int) -> bool:
                progress.update(bar, completed=done)
                return False

            with run_model(replace(job, enough=advance), form, path) as outcome:
                each = outcome.seconds / len(job.images)
                _say(f"{outcome.log}Ran on {outcome.runtime}, in {each:.2g} s an image.")
                return outcome.answers
    except RunFailed as failure:
        _say(failure.log + str(failure))
        raise typer.Exit(2) from None


def _say(text: str) -> None:
    print(printable_lines(text), file=sys.stderr)
