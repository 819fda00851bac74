"""`snellen evaluate`: score and compare prediction files, with no server and no Docker."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from snellen_evaluator.errors import InputError

if TYPE_CHECKING:
    from snellen_evaluator.evaluation import Evaluation
    from snellen_evaluator.kinds.rules import Rules

Text = str | None
Texts = list[str] | None


def evaluate(
    predictions: Annotated[list[Path], Argument(help="Tables, or folders or zips of masks.")],
    truth: Annotated[Path, Option(help="A table, or a folder or zip of masks.")],
    task: Annotated[
        Text, Option(help="classification, segmentation, regression, or a task of --challenge.")
    ] = None,
    challenge: Annotated[Path | None, Option(help="Take the rules from a challenge.yaml.")] = None,
    labels: Annotated[Text, Option(help="The scale: 0,1,2 or 0=none,1=mild,2=severe.")] = None,
    positive_from: Annotated[int | None, Option(help="The decision curve's lowest grade.")] = None,
    lesions: Annotated[Text, Option(help="The lesions to score, with commas.")] = None,
    absent_masks: Annotated[Text, Option(help="A missing truth mask is: empty or skip.")] = None,
    tolerance: Annotated[float | None, Option(help="NSD's, in pixels.  [default: 1]")] = None,
    unit: Annotated[Text, Option(help="A regression's unit.  [default: D]")] = None,
    ranking: Annotated[Text, Option(help="Rank by the mean of these metrics: qwk,f1.")] = None,
    metrics: Annotated[Text, Option(help="Show these metrics: auroc,auprc.")] = None,
    image_column: Annotated[Text, Option(help="The truth's column of image names.")] = None,
    target_column: Annotated[Text, Option(help="The truth's column of answers.")] = None,
    table: Annotated[list[Path] | None, Option(help="Patient ids and fields, by image.")] = None,
    exclude: Annotated[Texts, Option(help="An image to leave out.")] = None,
    images: Annotated[Path | None, Option(help="The folder of photos.")] = None,
    by: Annotated[Texts, Option(help="Add subgroups by this column of the truth.")] = None,
    resamples: Annotated[int, Option(help="How many bootstrap resamples.")] = 1000,
    seed: Annotated[int, Option(help="The resamples' seed.")] = 0,
    figures: Annotated[Path | None, Option(help="Write every figure to this folder.")] = None,
    full: Annotated[
        bool, Option("--full", help="Print all metrics, pairs and hard cases.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print everything as JSON.")] = False,
) -> None:
    """Score predictions against a truth, with intervals, ranks and paired tests."""
    from snellen_evaluator.api import load_files, name_entries
    from snellen_evaluator.cases import TruthSource
    from snellen_evaluator.evaluation import evaluate_answers
    from snellen_evaluator.figures.folder import write_figures
    from snellen_evaluator.files.images import decode, find_images

    photos = find_images([images], exclude or ()) if images else {}
    sizes = {
        i: decode(path.read_bytes(), path.name).shape[:2] for i, path in photos.items()
    } or None
    source = TruthSource(
        truth, tuple(table or ()), image_column, target_column, frozenset(exclude or ()), sizes
    )
    declared = {
        "labels": parse_labels(labels),
        "positive_from": positive_from,
        "lesions": _listed(lesions),
        "absent_masks": absent_masks,
        "tolerance": tolerance,
        "unit": unit,
        "ranking": _listed(ranking),
        "metrics": _listed(metrics),
    }
    loaded = load_files(find_task(task, challenge), source, name_entries(predictions), declared)
    evaluation = evaluate_answers(*loaded, by=by or (), resamples=resamples, seed=seed)
    if figures:
        write_figures(evaluation, loaded, photos, figures)
    show(evaluation, as_json=as_json, full=full)


def show(evaluation: "Evaluation", *, as_json: bool = False, full: bool = False) -> None:
    if as_json:
        print(evaluation.model_dump_json(indent=2))
        return
    from snellen_evaluator.terminal import print_evaluation

    print_evaluation(evaluation, full=full)


def find_task(task: str | None, challenge: Path | None) -> "str | Rules[Any]":
    """The kind that `--task` names or, with `--challenge`, that task's rules."""
    if not challenge:
        if not task:
            raise InputError("Give --task: classification, segmentation or regression.")
        return task
    from snellen_evaluator.challenge.spec import load_spec

    tasks = {slug: spec.rules for slug, spec in load_spec(challenge).tasks.items()}
    matches = [task] if task in tasks else [s for s in tasks if task in (None, tasks[s].kind)]
    if len(matches) != 1:
        raise InputError(f"Give --task one of the tasks of {challenge}: {', '.join(tasks)}.")
    return tasks[matches[0]]


def parse_labels(text: str | None) -> dict[str, str] | list[str] | None:
    """`0,1,2` or `0=none,1=mild`, as a task's rules take them."""
    if text is None or "=" not in text:
        return _listed(text)
    pairs = (item.partition("=") for item in text.split(","))
    return {label.strip(): name.strip() for label, _, name in pairs}


def _listed(text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",")]
