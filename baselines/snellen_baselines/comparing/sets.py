"""One split for every model, with no test photo among those that are learnt from."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snellen_baselines.comparing.twins import Lookalikes
from snellen_baselines.progress import Reporter
from snellen_baselines.split import hold_out
from snellen_baselines.training import others_than, read_labelled, ties_of
from snellen_evaluator.cases import Truth
from snellen_evaluator.challenge.spec import DatasetSpec
from snellen_evaluator.challenge.survey import Survey
from snellen_evaluator.errors import InputError, count, some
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
        truth = Truth(
            tuple(self.truth.cases[at] for at in rows),
            rules.take(self.truth.answers, rows),
            {name: tuple(cells[at] for at in rows) for name, cells in self.truth.columns.items()},
        )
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
        self.guards = {"external": Lookalikes(outside.files)}
        kept = self.unseen(whole.files, "the development set")
        if not kept:
            raise InputError("Every photo is in the external test set too. It must be another set.")
        patients = set(whole.truth.patients or ()) - {""}
        if both := sorted(patients.intersection(outside.truth.patients or ())):
            self.notes.append(
                f"The external test set shares {count(len(both), 'patient id')} with the "
                f"development set ({some(both, 3)}). If they are the same people, its results "
                "are optimistic."
            )

        alike = Lookalikes(kept)
        copies = [
            (image, ("looks like", twin))
            for image, small in zip(kept, alike.thumbnails, strict=True)
            for twin in alike.like(small)
        ]
        ties = [tie for tie in ties_of(whole.found, whole.truth) if tie[0] in kept]
        grades = dict(zip(whole.files, whole.truth.answers.labels, strict=True))
        inside = hold_out({image: grades[image] for image in kept}, ties + copies, share, seed)
        self.training = whole.only(rules, kept.keys() - inside)
        internal = whole.only(rules, inside)
        self.tests = {"internal": internal, "external": outside}
        self.guards["internal"] = Lookalikes(internal.files)

    def unseen(self, files: Mapping[str, Path], whose: str) -> dict[str, Path]:
        """`files`, less the copies of test photos."""
        kept = dict(files)
        for name, guard in self.guards.items():
            if copies := guard.among(kept):
                pairs = some((f"{image} is its {twin}" for image, twin in copies.items()), 3)
                self.notes.append(
                    f"Left out of {whose}, as also in the {name} test set: "
                    f"{count(len(copies), 'photo')} ({pairs})."
                )
                kept = {image: path for image, path in kept.items() if image not in copies}
        return kept
