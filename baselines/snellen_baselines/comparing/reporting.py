"""A comparison as two of the evaluator's reports, one for each test set."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from snellen_baselines.comparing.running import Trained
from snellen_baselines.explanation import SHEET_ROWS, draw_overlays
from snellen_baselines.progress import Reporter
from snellen_evaluator.comparison import compare, holm
from snellen_evaluator.errors import count
from snellen_evaluator.evaluation import Evaluation, evaluate_answers
from snellen_evaluator.figures import Plot
from snellen_evaluator.kinds import infer_rules_from_arrays
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.report.files import report_files, write_folder
from snellen_evaluator.report.local import digest
from snellen_evaluator.report.material import Block, Material
from snellen_evaluator.report.results import INTERVALS
from snellen_evaluator.report.tables import Column, Table
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import optional

# The columns of Zhang et al.'s Tables 2 and 3.
METRICS = ("accuracy", "sensitivity", "specificity", "precision", "f1", "auroc")


def scoring_rules(rules: Any, positive_from: int | None) -> Rules[Any]:
    """The paper's columns, ranked by AUROC. Disease starts at the middle grade."""
    labels = list(rules.labels)
    return infer_rules_from_arrays(
        rules.kind,
        labels,
        labels=rules.labels,
        metrics=(*METRICS, "qwk"),
        ranking=["auroc"],
        positive_from=labels[len(labels) // 2] if positive_from is None else positive_from,
    )


def write_reports(
    trained: Trained, rules: Rules[Any], *, quiet: bool = False
) -> dict[Path, Evaluation]:
    """Each report's page, and the evaluation that it shows."""
    written = {}
    for test in trained.sets.tests:
        material = _material(trained, rules, test)
        made = report_files(material, Reporter(quiet=quiet).track)
        written[write_folder(made, trained.study.out / test)] = material.evaluation
    return written


def _material(trained: Trained, rules: Rules[Any], test: str) -> Material:
    study, sets = trained.study, trained.sets
    truth = sets.tests[test].truth
    answers = {n: rules.read(study.predictions(test, n), truth.cases) for n in trained.contenders}
    result = evaluate_answers(rules, truth, answers, seed=study.seed)
    blocks: list[Block] = [
        _results(trained, result, test),
        *_gains(trained, rules, result, Resamples(truth, seed=study.seed)),
        _heat_maps(trained, test),
        _recipes(trained),
    ]
    return Material(
        evaluation=result,
        rules=rules,
        truth=truth,
        answers=answers.__getitem__,
        title="Pre-training compared",
        subtitle=f"{test.capitalize()} test set",
        provenance=(
            f"Each model was trained once (seed {study.seed}) on the same "
            f"{count(len(sets.training.files), 'photo')}, of which a part was held out to choose "
            "its epoch. The internal test set is the rest of the development set, drawn evenly "
            "over the grades. No test photo was used in training or in pre-training here. "
            "Intervals cover the choice of test photos, and not the chance in training."
        ),
        dataset=f"The truth has the SHA-256 hash {digest(rules, truth)}.",
        splits={
            "Training": sets.training.truth,
            **{f"{name.capitalize()} test": each.truth for name, each in sets.tests.items()},
        },
        synthetic=study.synthetic,
        notes=tuple(trained.notes),
        leading=len(answers),
        extra={"Comparison": blocks},
    )


def _results(trained: Trained, result: Evaluation, test: str) -> Table:
    return Table(
        "comparison",
        f"Every model on the {test} test set of {count(result.cases, 'photo')}",
        f"{INTERVALS} Accuracy counts exactly right grades. Zhang et al.'s appears not to.",
        [
            Column("Pre-training"),
            Column("Model"),
            *(Column(result.metrics[key].title, "estimate") for key in METRICS),
        ],
        [
            [contender.start, name, *(result[name].metrics[key] for key in METRICS)]
            for name, contender in trained.contenders.items()
        ],
    )


def _gains(
    trained: Trained, rules: Rules[Any], result: Evaluation, resamples: Resamples
) -> Iterator[Table]:
    pairs = [
        (name, control)
        for name, contender in trained.contenders.items()
        for control in contender.against
        if control in trained.contenders
    ]
    if not pairs:
        return
    gains = [
        row
        for name, control in pairs
        for row in compare(rules, result[name].stats, result[control].stats, resamples)
        if row.key == "score"
    ]
    adjusted = optional(holm(np.array([gain.p for gain in gains], np.float64)))
    yield Table(
        "pre-training-gains",
        "Each self-supervised model against its controls",
        f"Differences in AUROC are the model minus the control, and are paired. {INTERVALS} "
        f"Holm's adjustment covers the {count(len(pairs), 'row')} of this table.",
        [
            Column("Model"),
            Column("Control"),
            Column("Difference", "difference"),
            Column("p", "p"),
            Column("Holm p", "p"),
        ],
        [[*pair, gain, gain.p, p] for pair, gain, p in zip(pairs, gains, adjusted, strict=True)],
    )


def _heat_maps(trained: Trained, test: str) -> Plot:
    cases, study = trained.sets.tests[test], trained.study
    first: dict[int, str] = {}
    for image, grade in zip(cases.files, cases.truth.answers.labels.tolist(), strict=True):
        first.setdefault(grade, image)
    grades = sorted(first)[-SHEET_ROWS:]
    runs = [study.run(name) for name in trained.contenders]
    files = {first[grade]: cases.files[first[grade]] for grade in grades}
    return Plot(
        "grad-cam",
        "Where each model looks",
        "Grad-CAM for the grade that each model gives, on the first photo by name of each true "
        f"grade: {', '.join(map(str, grades))}, from the top. Warmer is more important.",
        lambda: draw_overlays(runs, files, study.out / test / "overlays"),
    )


def _recipes(trained: Trained) -> Table:
    rows = []
    for name, contender in trained.contenders.items():
        recipe, before = contender.recipe(), contender.pretraining() if contender.method else None
        start = (before or recipe).weights
        rows.append(
            [
                name,
                recipe.backbone,
                {"none": "random", "timm": "published"}.get(start, Path(start).name),
                *((before.epochs, before.crop) if before else (None, None)),
                recipe.epochs,
                recipe.crop,
            ]
        )
    numbers = ("Pre-training epochs", "Pre-training px", "Training epochs", "Training px")
    return Table(
        "recipes",
        "How each model was made",
        "Every other setting is in the run.json of each run.",
        [
            *map(Column, ("Model", "Network", "First weights")),
            *(Column(n, "plain") for n in numbers),
        ],
        rows,
    )
