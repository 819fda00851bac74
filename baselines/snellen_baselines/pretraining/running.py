"""From a folder of unlabelled photos to a checkpoint that `train` starts from."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch

from snellen_baselines import runs
from snellen_baselines.portable.recipe import Recipe
from snellen_baselines.pretraining.corpus import fingerprint, read_corpus
from snellen_baselines.pretraining.methods import METHODS
from snellen_baselines.pretraining.pretext import Course, Pretext
from snellen_baselines.processes import Processes, join_processes
from snellen_baselines.progress import Reporter
from snellen_baselines.split import hold_out
from snellen_baselines.trainer import Trainer
from snellen_evaluator.errors import InputError, count

# Two to learn from and two to hold out, since a contrast takes two.
FEWEST_PHOTOS = 4


@dataclass(frozen=True)
class Unlabelled:
    files: Mapping[str, Path]
    # The folder of masks or of paired images, for a method that needs one.
    companions: Path | None = None


def run_folder(out: Path) -> Path:
    """Where a checkpoint's settings, history and figures lie."""
    return out.with_name(f"{out.name}.run")


def pretrain(
    method: str, data: Unlabelled, recipe: Recipe, out: Path, *, quiet: bool = False
) -> None:
    """Write the checkpoint `out`. Called again, it resumes, or leaves a finished one as it is."""
    pretext = METHODS[method]
    if out.is_dir() or out.suffix == ".safetensors":
        raise InputError(f"--out must name a PyTorch file, such as {method}.pth, not {out}.")
    folder = run_folder(out)
    if out.exists() and not (folder / runs.RUN_FILE).exists():
        raise InputError(f"{out} exists already. Choose another --out.")
    if pretext.needs and not data.companions:
        raise InputError(f"--method {method} needs --{pretext.needs}.")
    with join_processes() as processes:
        reporter = Reporter(quiet=quiet or not processes.first)
        course, digest = _course(pretext, data, recipe, out, reporter)
        settings = {"method": method, **recipe.model_dump(mode="json"), "data": digest}
        runs.check_reusable(folder, settings)
        if out.exists():
            reporter.say(f"{out} has already finished.")
            return

        torch.manual_seed(recipe.seed)
        objective = pretext(course)
        schedule = recipe.but(batch_size=_batch_size(objective, processes))
        trainer = Trainer(objective, schedule, processes, reporter)
        others = len(data.files) - len(course.training) - len(course.held_out)
        reporter.say(
            f"{pretext.title}: {recipe.backbone} on {count(len(course.training), 'photo')} "
            f"({processes.device}). {len(course.held_out):,} more are held out."
            + f" Left out, with nothing in --{pretext.needs}: {others:,}."
            * bool(others)
        )
        if processes.first:
            before = objective.held_out_loss()
            reporter.say(f"Before training: {objective.select} {before:.3f}")
            runs.write_settings(folder, settings | {f"{objective.select}_before": before})
        trainer.fit(folder)
        reporter.say(f"Wrote {out}, for `train --weights`. Its history is in {folder}.")


def _course(
    pretext: type[Pretext], data: Unlabelled, recipe: Recipe, out: Path, reporter: Reporter
) -> tuple[Course, str]:
    """With a digest of all that is learnt from, wherever its files lie."""
    if not data.files:
        raise InputError("There are no photos to pre-train on.")
    corpus = read_corpus(data.files, recipe, reporter)
    companions = pretext.read_companions(data.companions, corpus, recipe) if data.companions else {}
    usable = companions if pretext.needs else corpus.photos
    prints = {image: fingerprint(corpus.photos[image]) for image in usable}
    if (distinct := len(set(prints.values()))) < FEWEST_PHOTOS:
        whose = f" with a file of the same name in --{pretext.needs}" * bool(pretext.needs)
        raise InputError(
            f"Pre-training needs at least {FEWEST_PHOTOS} different photos{whose}, not {distinct}."
        )
    share = min(max(recipe.validation_share, 2 / distinct), 1 - 2 / distinct)
    held_out = hold_out(dict.fromkeys(prints, 0), prints.items(), share, recipe.seed)
    training = [image for image in prints if image not in held_out]
    everything = "".join([*prints.values(), *map(fingerprint, companions.values())])
    course = Course(recipe, corpus.photos, companions, training, sorted(held_out), out)
    return course, hashlib.sha256(everything.encode()).hexdigest()


def _batch_size(objective: Pretext, processes: Processes) -> int:
    each = processes.share(objective.recipe.batch_size)
    # The trainer fills a batch with repeats, and an example cannot be told from itself.
    each = min(each, objective.examples_per_epoch // processes.size)
    if each < (least := 1 + objective.contrasts):
        raise InputError(
            f"This method needs a --batch-size of at least {least * processes.size}, "
            "and as many photos to learn from."
        )
    return each * processes.size
