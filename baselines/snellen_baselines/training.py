"""From a labelled folder to a finished run."""

import csv
import hashlib
from collections.abc import Collection, Hashable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from snellen_baselines import runs
from snellen_baselines.packaging import package_bundle
from snellen_baselines.photos import read_photos
from snellen_baselines.portable.design import design_class
from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.processes import Processes, join_processes
from snellen_baselines.progress import Reporter
from snellen_baselines.recipes import choose_recipe
from snellen_baselines.split import hold_out
from snellen_baselines.supervised import FineTuning, Lesson, LinearProbe
from snellen_baselines.trainer import Trainer
from snellen_baselines.validation import Validation
from snellen_baselines.weights import initial_network
from snellen_evaluator.cases import Truth
from snellen_evaluator.challenge.spec import DatasetSpec
from snellen_evaluator.challenge.survey import Survey, survey
from snellen_evaluator.errors import InputError, count, refuse, some
from snellen_evaluator.files.lookalikes import copies
from snellen_evaluator.files.photos import sketches
from snellen_evaluator.kinds.rules import Rules


def train(
    rules: Rules[Any], data: DatasetSpec, recipe: Recipe, out: Path, *, quiet: bool = False
) -> None:
    """Train into the folder `out`. Called again, it resumes, or leaves a finished run as it is."""
    if recipe.select not in (keys := ["score", *rules.catalogue()]):
        raise InputError(f"There is no metric {recipe.select} to select on. Use {some(keys, 12)}.")
    with join_processes() as processes:
        _check_batch(recipe, processes)
        reporter = Reporter(quiet=quiet or not processes.first)
        found, truth = read_labelled(rules, data, reporter)
        design = design_class(rules.kind).plan(recipe, rules, truth)
        targets = design.targets(truth)
        strata = {image: design.stratum(target) for image, target in targets.items()}
        held_out = hold_out(strata, ties_of(found, truth), recipe.validation_share, recipe.seed)
        settings = {
            **recipe.model_dump(mode="json"),
            "rules": rules.model_dump(mode="json"),
            "data": _digest(rules, found, truth, held_out),
        }
        runs.check_reusable(out, settings)
        if runs.is_finished(out):
            reporter.say(f"{out} has already finished.")
            return

        torch.manual_seed(recipe.seed)
        network = initial_network(design)
        learning = {image: targets[image] for image in targets if image not in held_out}
        reporter.say("; ".join(f"{k}: {v}" if v else k for k, v in rules.describe().items()))
        unit = "patient" if any(truth.patients or ()) else "photo (the truth names no patients)"
        reporter.say(
            f"Training {recipe.backbone} on {count(len(learning), 'photo')} ({processes.device}). "
            f"{len(held_out):,} more are held out, by {unit}."
        )
        photos = (photo for _, photo in read_photos(map(found.files.__getitem__, targets), recipe))
        rest = data.model_copy(update={"exclude": (*data.exclude, *others_than(found, held_out))})
        validation = Validation(rules, read_labelled(rules, rest, reporter)[1])
        lesson = Lesson(design, dict(zip(targets, photos, strict=True)), learning, validation)
        objective = (
            LinearProbe(lesson, network, reporter) if recipe.frozen else FineTuning(lesson, network)
        )
        trainer = Trainer(objective, recipe, processes, reporter)
        if processes.first:
            runs.write_settings(out, settings)
            _write_split(out, targets, held_out)
        trainer.fit(out)


def tiny_bundle(rules: Rules[Any], data: DatasetSpec, out: Path, **changes: Any) -> None:
    """Train a small network from scratch, in seconds and with no download, and package it."""
    with TemporaryDirectory() as run:
        train(rules, data, choose_recipe(rules.kind, "tiny", **changes), Path(run), quiet=True)
        package_bundle(Path(run), out)


def _check_batch(recipe: Recipe, processes: Processes) -> None:
    # Its pooling branch gives batch normalisation one value per photo.
    if processes.share(recipe.batch_size) < 2 and recipe.decoder == "deeplabv3plus":
        raise InputError(f"DeepLabV3+ needs a --batch-size of at least {2 * processes.size}.")


def read_labelled(
    rules: Rules[Any], data: DatasetSpec, reporter: Reporter
) -> tuple[Survey, Truth[Any]]:
    found = survey(rules.kind, "train", rules, data, reporter.track)
    refuse(found.problems)
    assert found.truth
    return found, found.truth


def others_than(found: Survey, held_out: Collection[str]) -> list[str]:
    # By file name, since an id may itself end like one.
    return [path.name for image, path in found.files.items() if image not in held_out]


def ties_of(found: Survey, truth: Truth[Any]) -> Iterator[tuple[str, Hashable]]:
    """What must stay on one side of a split: a patient's photos, and the copies of a photo."""
    photos = found.labelled_photos
    yield from ((image, ("pixels", photo.fingerprint)) for image, photo in photos.items())
    # One of each set of equals, or they would be each other's nearest and reach no other.
    own = sketches(dict({p.fingerprint: (image, p) for image, p in photos.items()}.values()))
    for image, twins in ({} if found.allow_lookalikes else copies(own, own)).items():
        yield from ((image, ("photo", twin)) for twin in twins)
    for case, patient in zip(truth.cases, truth.patients or (), strict=False):
        if patient:
            yield case.image, ("patient", patient)


def _digest(rules: Rules[Any], found: Survey, truth: Truth[Any], held_out: Collection[str]) -> str:
    """Of the pixels, the answers and the split, wherever their files lie."""
    with TemporaryDirectory() as folder:
        rules.write(truth.answers, truth.cases, path := Path(folder, "truth"))
        digest = hashlib.sha256(path.read_bytes())
    for case in truth.cases:
        digest.update(f"{found.photos[case.image].fingerprint}{case.image in held_out}".encode())
    return digest.hexdigest()


def _write_split(out: Path, images: Collection[str], held_out: Collection[str]) -> None:
    with (out / "split.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ((image, "validation" if image in held_out else "training") for image in images)
        csv.writer(file).writerows([("image", "part"), *rows])
