"""One split for every model, with no test photo among those that are learnt from."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snellen_baselines.progress import Reporter
from snellen_baselines.split import hold_out
from snellen_baselines.training import others_than, read_labelled, ties_of
from snellen_evaluator.cases import Truth
from snellen_evaluator.challenge.spec import DatasetSpec
from snellen_evaluator.challenge.survey import Survey
from snellen_evaluator.errors import InputError, count, some
from snellen_evaluator.files.lookalikes import copies
from snellen_evaluator.files.photos import Photo, readable, sketches
from snellen_evaluator.kinds.rules import Rules


@dataclass(frozen=True)
class Labelled:
    spec: DatasetSpec
    truth: Truth[Any]
    found: Survey

    @classmethod
    def read(cls, rules: Rules[Any], spec: DatasetSpec, reporter: Reporter) -> "Labelled":
        found, truth = read_labelled(rules, spec, reporter)
        return cls(spec, truth, found)

    @property
    def files(self) -> dict[str, Path]:
        return {case.image: self.found.files[case.image] for case in self.truth.cases}

    def only(self, rules: Rules[Any], images: Set[str]) -> "Labelled":
        rows = [at for at, case in enumerate(self.truth.cases) if case.image in images]
        truth = self.truth.only(rows, rules.take(self.truth.answers, rows))
        exclude = (*self.spec.exclude, *others_than(self.found, images))
        return Labelled(self.spec.model_copy(update={"exclude": exclude}), truth, self.found)


class Sets:
    """The development set in two parts, training and internal test, and the external test."""

    def __init__(
        self, rules: Rules[Any], whole: Labelled, outside: Labelled, share: float, seed: int
    ) -> None:
        if not 0 < share < 1:
            raise InputError("--internal-share must lie between 0 and 1.")
        # What was left out, and why.
        self.notes: list[str] = []
        self.tests = {"external": outside}
        kept = self._unseen(whole.found.labelled_photos, "the development set")
        if not kept:
            raise InputError("Every photo is in the external test set too. It must be another set.")
        patients = set(whole.truth.patients or ()) - {""}
        if both := sorted(patients.intersection(outside.truth.patients or ())):
            self.notes.append(
                f"The external test set shares {count(len(both), 'patient id')} with the "
                f"development set ({some(both, 3)}). If they are the same people, its results "
                "are optimistic."
            )

        ties = [tie for tie in ties_of(whole.found, whole.truth) if tie[0] in kept]
        grades = dict(zip(whole.files, whole.truth.answers.labels, strict=True))
        inside = hold_out({image: grades[image] for image in kept}, ties, share, seed)
        self.training = whole.only(rules, kept.keys() - inside)
        self.tests = {"internal": whole.only(rules, inside), "external": outside}

    def unseen(self, files: Mapping[str, Path], whose: str) -> dict[str, Path]:
        """`files`, less the copies of test photos."""
        return {image: files[image] for image in self._unseen(readable(files), whose)}

    def _unseen(self, photos: Mapping[str, Photo], whose: str) -> dict[str, bytes]:
        kept = sketches(photos)
        for name, test in reversed(self.tests.items()):
            if found := copies(kept, {i: test.found.photos[i].sketch for i in test.files}):
                pairs = some((f"{image} is its {twins[0]}" for image, twins in found.items()), 3)
                self.notes.append(
                    f"Left out of {whose}, as also in the {name} test set: "
                    f"{count(len(found), 'photo')} ({pairs})."
                )
                kept = {image: own for image, own in kept.items() if image not in found}
        return kept
