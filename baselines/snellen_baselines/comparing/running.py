"""Training every contender, and collecting its predictions on both test sets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import distributed

from snellen_baselines.comparing.contenders import Contender
from snellen_baselines.comparing.sets import Labelled, Sets
from snellen_baselines.portable.predictor import Predictor
from snellen_baselines.prediction import write_predictions
from snellen_baselines.pretraining.methods import METHODS
from snellen_baselines.pretraining.running import Unlabelled, pretrain
from snellen_baselines.progress import Reporter
from snellen_baselines.training import train
from snellen_evaluator.challenge.spec import DatasetSpec
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.images import find_images
from snellen_evaluator.kinds.rules import Rules


@dataclass(frozen=True)
class Study:
    rules: Rules[Any]
    development: DatasetSpec
    external: DatasetSpec
    out: Path
    internal_share: float = 0.2
    seed: int = 0
    synthetic: bool = False
    # Photos to pre-train on, in the place of the training photos.
    unlabelled: Sequence[Path] = ()
    # Folders of masks or paired images, by the option that a method `needs`.
    companions: Mapping[str, Path | None] = field(default_factory=dict)
    # The photos that they belong to, where those are yet others.
    companion_photos: Mapping[str, Sequence[Path]] = field(default_factory=dict)

    def run(self, name: str) -> Path:
        return self.out / "runs" / name

    def checkpoint(self, name: str) -> Path:
        return self.out.resolve() / "pretrained" / f"{name}.pth"

    def predictions(self, test: str, name: str) -> Path:
        return self.out / "predictions" / test / f"{name}.csv"


@dataclass(frozen=True)
class Trained:
    study: Study
    sets: Sets
    contenders: Mapping[str, Contender]
    # What was left out, and why.
    notes: Sequence[str]


def train_all(study: Study, asked: Mapping[str, Contender], *, quiet: bool = False) -> Trained:
    """Whatever has finished is kept, and whatever was interrupted resumes."""
    if distributed.is_available() and distributed.is_torchelastic_launched():
        raise InputError("Start `compare` without torchrun. It trains on one device.")
    reporter = Reporter(quiet=quiet)
    lacking = {
        name: o for name in asked if (o := _needs(asked[name])) and not study.companions.get(o)
    }
    notes = [f"{name} was not trained: it needs --{option}." for name, option in lacking.items()]
    chosen = {
        name: contender.but({"seed": study.seed}, {"seed": study.seed})
        for name, contender in asked.items()
        if name not in lacking
    }
    if not chosen:
        raise InputError(" ".join(["There is no model to train.", *notes]))
    # Before any training, so that a fault in the last model's settings does not wait for days.
    recipes = {name: each.recipe(str(study.checkpoint(name))) for name, each in chosen.items()}

    own, external = (
        Labelled.read(study.rules, s, reporter) for s in (study.development, study.external)
    )
    sets = Sets(study.rules, own, external, study.internal_share, study.seed)
    unlabelled = _unlabelled(study, sets, chosen)
    notes += sets.notes
    for note in notes:
        reporter.say(note)
    for number, (name, contender) in enumerate(chosen.items(), 1):
        reporter.say(f"\n{name} ({number} of {len(chosen)})")
        try:
            if method := contender.method:
                # The run knows its checkpoint by name alone, and would pass for the new one's.
                if not (checkpoint := study.checkpoint(name)).exists() and study.run(name).exists():
                    raise InputError(f"{checkpoint} is gone, so delete {study.run(name)} too.")
                pretrain(method, unlabelled[name], contender.pretraining(), checkpoint, quiet=quiet)
            train(study.rules, sets.training.spec, recipes[name], study.run(name), quiet=quiet)
        except InputError as error:
            raise InputError(f"{name}: {error} To go on without it, add --skip {name}.") from None
        predictor = Predictor.load(study.run(name))
        for test, cases in sets.tests.items():
            write_predictions(predictor, study.rules, cases.files, study.predictions(test, name))
    return Trained(study, sets, chosen, notes)


def _needs(contender: Contender) -> str | None:
    return METHODS[contender.method].needs if contender.method else None


def _unlabelled(study: Study, sets: Sets, chosen: Mapping[str, Contender]) -> dict[str, Unlabelled]:
    """What each contender that is pre-trained learns from."""
    common = sets.training.files
    if study.unlabelled:
        common = sets.unseen(find_images(study.unlabelled), "the unlabelled photos")
    found = {}
    for name, contender in chosen.items():
        if option := _needs(contender):
            own = study.companion_photos.get(option)
            files = sets.unseen(find_images(own), f"the photos for {name}") if own else common
            found[name] = Unlabelled(files, study.companions[option])
        elif contender.method:
            found[name] = Unlabelled(common)
    return found
