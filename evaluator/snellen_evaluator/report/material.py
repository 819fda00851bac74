"""What a report is made from. The command and the platform each fill this in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from snellen_evaluator.cases import Truth
from snellen_evaluator.evaluation import Entry, Evaluation
from snellen_evaluator.figures import Plot
from snellen_evaluator.kinds.rules import PhotoReader, Rules
from snellen_evaluator.report.tables import Table


@dataclass(frozen=True)
class Panels:
    """One figure of several parts. Each is a file of its own, under a heading such as a team."""

    title: str
    caption: str
    parts: Sequence[tuple[str, Plot]]


# A paragraph, a table or a figure.
Block = str | Table | Plot | Panels


@dataclass(frozen=True)
class Material:
    evaluation: Evaluation
    rules: Rules[Any]
    truth: Truth[Any] | None
    # An entry's answers, by its name.
    answers: Callable[[str], Any]
    title: str
    # Sentences for the methods: where the predictions came from, and the dataset's hash.
    provenance: str
    dataset: str
    subtitle: str = ""
    credit: str = ""
    synthetic: bool = False
    # Every split of the task, the evaluated one included.
    splits: Mapping[str, Truth[Any]] = field(default_factory=dict)
    # Without it, no photo is shown.
    photo: PhotoReader | None = None
    # What is missing from the report, and why.
    notes: tuple[str, ...] = ()
    # This many teams, and as many ensembles, have every figure and are set side by side.
    leading: int = 3
    # Further sections, to follow the findings.
    extra: Mapping[str, Sequence[Block]] = field(default_factory=dict)

    @property
    def featured(self) -> list[Entry]:
        """The leading teams, or else baselines, and then the leading ensembles."""
        teams = [*self.of_kind("model"), *self.of_kind("baseline")]
        return teams[: self.leading] + self.of_kind("ensemble")[: self.leading]

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self.evaluation.entries if entry.kind == kind]
