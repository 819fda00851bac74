"""What every task kind provides. Nothing outside a kind's own module branches on the kind."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from snellen_evaluator.cases import Answers, Case, Truth, TruthSource
from snellen_evaluator.errors import Problem

# Plain numeric arrays whose first axis is the case. Every metric and plot follows from them.
CaseStats = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    lower_is_better: bool = False


class Rules(BaseModel, ABC, Generic[Answers]):
    """A task's declared scale and ranking, and the behaviour of its kind."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # The extension of the file that `write` makes.
    suffix: ClassVar[str]
    # The file or folder under /output that a container writes and `read` takes.
    output: ClassVar[str]

    kind: str
    # The leaderboard's columns beside the score. Each kind defaults to MMAC's.
    metrics: tuple[str, ...]
    # The score is this weighted mean of metrics. A list of keys weighs them equally.
    ranking: dict[str, float]

    @abstractmethod
    def metric(self, key: str) -> Metric:
        """Describe `score` or any other key that scoring yields."""

    @abstractmethod
    def describe(self) -> Mapping[str, str]:
        """The declared scale for people to read: grades, lesions or the unit."""

    @abstractmethod
    def survey_truth(self, source: TruthSource) -> tuple[Truth[Answers], list[Problem]]:
        """The sound cases of a truth, and all that is wrong with the others."""

    @abstractmethod
    def read(self, path: Path, cases: Sequence[Case], *, name: str = "") -> Answers:
        """One checked answer per case, in the order given. Messages call the file `name`."""

    @abstractmethod
    def write(self, answers: Answers, cases: Sequence[Case], path: Path) -> None:
        """Store answers as a prediction file that `read` gives back exactly."""

    @abstractmethod
    def from_returns(self, returns: Iterable[NDArray[Any]], cases: Sequence[Case]) -> Answers:
        """Check what a model's `predict` returned, case by case as each arrives."""

    @abstractmethod
    def output_files(self, cases: Sequence[Case]) -> list[str]:
        """The paths under /output that a container must write."""

    @abstractmethod
    def tally(self, truth: Truth[Answers], answers: Answers) -> CaseStats:
        """Compare answers with the truth, once."""
