"""`snellen evaluate`: score and compare prediction files, with no server and no Docker."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from snellen_evaluator.errors import InputError
from snellen_platform.commands import options
from snellen_platform.commands.options import Text, Texts, find_task, listed, parse_labels

if TYPE_CHECKING:
    from snellen_evaluator.evaluation import Evaluation

Paths = list[Path] | None


def evaluate(
    predictions: Annotated[Paths, Argument(help="Tables, or folders or zips of masks.")] = None,
    truth: Annotated[Path | None, Option(help=options.TRUTH_HELP)] = None,
    task: options.Task = None,
    challenge: options.Challenge = None,
    labels: options.Labels = None,
    positive_from: Annotated[int | None, Option(help="The decision curve's lowest grade.")] = None,
    lesions: Annotated[Text, Option(help="The lesions to score, with commas.")] = None,
    absent_masks: options.AbsentMasks = None,
    tolerance: Annotated[float | None, Option(help="NSD's, in pixels.  [default: 1]")] = None,
    unit: Annotated[Text, Option(help="A regression's unit.  [default: D]")] = None,
    ranking: Annotated[Text, Option(help="Rank by the mean of these metrics: qwk,f1.")] = None,
    metrics: Annotated[Text, Option(help="Show these metrics: auroc,auprc.")] = None,
    image_column: options.ImageColumn = None,
    target_column: options.TargetColumn = None,
    table: options.Tables = None,
    exclude: options.Exclude = None,
    images: Annotated[Path | None, Option(help="The folder of photos.")] = None,
    ensemble: Annotated[
        Texts,
        Option(
            metavar="METHOD",
            help="Add an ensemble of all predictions: vote, mean, weighted, median, or, and. "
            "Per lesion: vote,Fuchs_Spot=or.",
        ),
    ] = None,
    weight: Annotated[Texts, Option(metavar="ENTRY=W", help="For the weighted mean.")] = None,
    reader: Annotated[Paths, Option(help="The reads of one reader, or of several.")] = None,
    margin: Annotated[float | None, Option(help="Test non-inferiority to the readers.")] = None,
    shared_cases: Annotated[
        bool, Option("--shared-cases", help="Compare on the cases that every reader has read.")
    ] = False,
    by: Annotated[Texts, Option(help="Add subgroups by this column of the truth.")] = None,
    resamples: Annotated[int, Option(help="How many bootstrap resamples.")] = 1000,
    seed: Annotated[int, Option(help="The resamples' seed.")] = 0,
    figures: Annotated[Path | None, Option(help="Write every figure to this folder.")] = None,
    report: Annotated[Path | None, Option(help="Write the paper's report to this folder.")] = None,
    title: Annotated[Text, Option(help="The report's.")] = None,
    split: Annotated[
        Texts, Option(metavar="NAME=TRUTH", help="Describe another split in the report.")
    ] = None,
    photos: Annotated[bool, Option("--photos", help="Let the report show photos.")] = False,
    synthetic: Annotated[bool, Option("--synthetic", help="Label the report's data so.")] = False,
    full: Annotated[
        bool, Option("--full", help="Print all metrics, pairs and hard cases.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Score predictions against a truth, and compare them, their ensembles and readers."""
    from snellen_evaluator import api
    from snellen_evaluator.files.tables import number

    if challenge and report:
        from snellen_evaluator.challenge.spec import load_spec

        spec = load_spec(challenge)
        title, synthetic = title or spec.title, synthetic or spec.synthetic
    splits: dict[str, list[str]] = {}
    for name, path in _pairs(split, "--split train=train.csv"):
        splits.setdefault(name, []).append(path)
    # The rules check these.
    unchecked: dict[str, Any] = {"labels": parse_labels(labels), "absent_masks": absent_masks}
    evaluation = api.evaluate(
        find_task(task, challenge),
        truth,
        predictions or (),
        **unchecked,
        positive_from=positive_from,
        lesions=listed(lesions),
        tolerance=tolerance,
        unit=unit,
        ranking=listed(ranking),
        metrics=listed(metrics),
        image_column=image_column,
        target_column=target_column,
        tables=table or (),
        exclude=exclude or (),
        images=images,
        ensembles=ensemble or (),
        weights={name: number(text) for name, text in _pairs(weight, "--weight resnet50=2")},
        readers=reader or (),
        margin=margin,
        shared_cases=shared_cases,
        by=by or (),
        resamples=resamples,
        seed=seed,
        figures=figures,
        report=report,
        title=title or "",
        splits=splits,
        photos=photos,
        synthetic=synthetic,
    )
    show(evaluation, as_json=as_json, full=full)
    if report:
        print(f"\nWrote {report / 'report.html'}, and its figures and tables.", file=sys.stderr)


def _pairs(items: Texts, example: str) -> list[tuple[str, str]]:
    if not all("=" in item for item in items or ()):
        raise InputError(f"Give a name and a value, as in {example}.")
    return [item.partition("=")[::2] for item in items or ()]


def show(evaluation: "Evaluation", *, as_json: bool = False, full: bool = False) -> None:
    if as_json:
        print(evaluation.model_dump_json(indent=2))
        return
    from snellen_evaluator.terminal import print_evaluation

    print_evaluation(evaluation, full=full)
