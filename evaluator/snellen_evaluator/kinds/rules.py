"""What every task kind provides. Nothing outside a kind's own module branches on the kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from snellen_evaluator.cases import Answers, Case, Truth, TruthSource
from snellen_evaluator.ensembles.methods import Combining
from snellen_evaluator.errors import InputError, Problem, refuse, some
from snellen_evaluator.figures import Plot
from snellen_evaluator.readers.reading import Reading, Reads
from snellen_evaluator.resampling import Floats, Weights

# Plain numeric arrays whose first axis is the case. Every metric and plot follows from them.
CaseStats = Mapping[str, NDArray[Any]]
Ranking = Annotated[dict[str, Annotated[float, Field(gt=0, le=1e6)]], Field(min_length=1)]
# An image's BGR pixels, by its id.
PhotoReader = Callable[[str], NDArray[np.uint8]]

# Below this many cases a class or a subgroup is marked as small.
FEW_CASES = 20


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    lower_is_better: bool = False
    # A signed error is best at zero, so it cannot rank.
    can_rank: bool = True


@dataclass(frozen=True)
class Mistakes:
    """For each case, whether an entry got it wrong and how far off it was."""

    wrong: NDArray[np.bool_]
    error: Floats
    # What counts as wrong, to follow "An answer is wrong when".
    rule: str


@dataclass(frozen=True)
class Leaders(Generic[Answers]):
    """A few entries to be drawn side by side, the best first."""

    truth: Truth[Answers]
    stats: Mapping[str, CaseStats]
    answers: Callable[[str], Answers]
    photo: PhotoReader | None


class Rules(BaseModel, ABC, Generic[Answers]):
    """A task's declared scale and ranking, and the behaviour of its kind."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True, defer_build=True)

    # The extension of the file that `write` makes.
    suffix: ClassVar[str]
    # The file or folder under /output that a container writes and `read` takes.
    output: ClassVar[str]
    # A class called `model` that runs and knows nothing. Starter kits have its source, and give
    # it `json`, `Path`, `Any`, `np` and these rules as task.json.
    starter: ClassVar[type]
    # What an organiser uploads as the truth, in a sentence.
    truth_form: ClassVar[str]
    # The fields that decide what a truth's files mean.
    reads_truth_by: ClassVar[tuple[str, ...]] = ()
    # What the colours of `overlay` mean, if it draws anything.
    overlay_legend: ClassVar[str] = ""

    kind: str
    # The leaderboard's columns beside the score. Each kind defaults to MMAC's.
    metrics: tuple[str, ...]
    # The score is this weighted mean of metrics. A list of keys weighs them equally.
    ranking: Ranking

    @field_validator("ranking", mode="before")
    @classmethod
    def _weigh_equally(cls, ranking: object) -> object:
        if isinstance(ranking, str):
            return {ranking: 1}
        return dict.fromkeys(map(str, ranking), 1) if isinstance(ranking, list | tuple) else ranking

    @field_validator("ranking")
    @classmethod
    def _fix_order(cls, ranking: dict[str, float]) -> dict[str, float]:
        # The score is summed in this order, which must not depend on how the rules were stored.
        return dict(sorted(ranking.items()))

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        catalogue = self.catalogue()
        if unknown := [key for key in (*self.metrics, *self.ranking) if key not in catalogue]:
            raise ValueError(f"{some(unknown)}: no such metric. Use {some(catalogue, 16)}.")
        ranked = [catalogue[key] for key in self.ranking]
        if signed := [metric.key for metric in ranked if not metric.can_rank]:
            raise ValueError(f"{some(signed)} is best at zero, so it cannot rank.")
        if len({metric.lower_is_better for metric in ranked}) > 1:
            raise ValueError("The ranking mixes metrics where higher and where lower is better.")
        return self

    def metric(self, key: str) -> Metric:
        """Describe `score` or any other key that scoring yields."""
        if key == "score":
            return Metric(key, "Score", self.metric(next(iter(self.ranking))).lower_is_better)
        return self.catalogue()[key]

    def beside_score(self, keys: Iterable[str]) -> list[str]:
        """A metric that is the score is not shown twice."""
        return [key for key in keys if [key] != list(self.ranking)]

    def formula(self) -> str:
        """The score in words."""
        titles = {self.metric(key).title: weight for key, weight in self.ranking.items()}
        if len(titles) == 1:
            return next(iter(titles))
        if len(set(titles.values())) == 1:
            return f"Mean of {', '.join(titles)}"
        total = sum(titles.values())
        return " + ".join(f"{weight / total:.3g} {title}" for title, weight in titles.items())

    def read_truth(self, source: TruthSource) -> Truth[Answers]:
        truth, problems = self.survey_truth(source)
        refuse(problems)
        if not truth.cases:
            raise InputError("The truth has no cases left once the excluded ones are taken out.")
        return truth

    @classmethod
    def infer(cls, source: TruthSource, declared: Mapping[str, Any]) -> dict[str, Any]:
        """The fields that the truth itself shows and that are not `declared`."""
        return {}

    @classmethod
    def infer_from_arrays(cls, values: Any, declared: Mapping[str, Any]) -> dict[str, Any]:
        """As `infer`, for a truth that is given in memory."""
        return {}

    @classmethod
    def infer_from_reads(cls, paths: Sequence[Path], declared: Mapping[str, Any]) -> dict[str, Any]:
        """As `infer`, where there are readers and no truth."""
        return {}

    def cases_of(self, values: Any) -> tuple[Case, ...]:
        """Name the cases of a truth in memory after their positions."""
        digits = len(str(len(values)))
        return tuple(Case(f"{position:0{digits}}") for position in range(len(values)))

    def from_arrays(self, values: Any, cases: Sequence[Case]) -> Answers:
        """Answers in memory, in the order of `cases_of`."""
        return self.from_returns(map(np.asarray, values), cases)

    def gather(
        self, pieces: Sequence[tuple[Sequence[Case], Answers]], cases: Sequence[Case]
    ) -> Answers:
        """The answers to `cases`, out of answers to other lists of cases. Later pieces win."""
        row = {case: i for i, case in enumerate(case for own, _ in pieces for case in own)}
        if missing := [case.image for case in cases if case not in row]:
            raise InputError(f"There is no answer for {some(missing)}.")
        return self.take(self.join([answers for _, answers in pieces]), [row[c] for c in cases])

    @abstractmethod
    def join(self, pieces: Sequence[Answers]) -> Answers:
        """These answers, one piece after another."""

    @abstractmethod
    def take(self, answers: Answers, rows: list[int]) -> Answers:
        """The answers of these rows."""

    @abstractmethod
    def catalogue(self) -> Mapping[str, Metric]:
        """Every metric but the score, in the order of display."""

    @abstractmethod
    def describe(self) -> Mapping[str, str]:
        """The declared scale for people to read: grades, lesions or the unit."""

    @abstractmethod
    def summarise(self, answers: Answers) -> Mapping[str, int | str]:
        """A truth's answers in a few figures, each under its title."""

    @abstractmethod
    def conventions(self) -> str:
        """How the metrics are defined, for a paper's methods."""

    @abstractmethod
    def survey_truth(self, source: TruthSource) -> tuple[Truth[Answers], list[Problem]]:
        """The sound cases of a truth, and all that is wrong with the others."""

    @abstractmethod
    def read(
        self, path: Path, cases: Sequence[Case], *, name: str = "", like: TruthSource | None = None
    ) -> Answers:
        """One checked answer per case, in the order given. Messages call the file `name`.

        The file may follow the truth that it is `like`: its column names and excluded images.
        """

    @abstractmethod
    def read_reads(
        self, path: Path, cases: Sequence[Case] | None, *, name: str, like: TruthSource | None
    ) -> dict[str, Reads]:
        """What each reader in a file has answered so far. An only reader's name may be ""."""

    @abstractmethod
    def reading(self) -> Reading:
        """How readers answer, and how they are compared with models and with each other."""

    @abstractmethod
    def combining(self) -> Combining:
        """How several entries' answers make an ensemble."""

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

    @abstractmethod
    def measure(
        self, stats: CaseStats, weights: Weights, keys: Collection[str]
    ) -> Mapping[str, Floats]:
        """At least `keys`, under each way of weighing the cases. NaN is undefined."""

    @abstractmethod
    def mistakes(self, stats: CaseStats) -> Mistakes:
        """Which cases an entry got wrong."""

    @abstractmethod
    def describe_case(self, stats: CaseStats, case: int) -> tuple[str, str]:
        """The truth and the entry's answer, in a few words each."""

    def cautions(self, stats: CaseStats) -> list[str]:
        """Small samples and the like, in words that give no label away."""
        few = len(next(iter(stats.values()))) < FEW_CASES
        return [f"Under {FEW_CASES} cases: the intervals may be too narrow."] if few else []

    def plots(self, stats: CaseStats) -> Sequence[Plot]:
        """One entry's figures. They show labels, so on hidden data they are for organisers."""
        return ()

    def case_metrics(self, stats: CaseStats) -> Mapping[str, Floats]:
        """The values behind each ranking metric that is a mean over cases."""
        return {}

    def side_by_side(self, leaders: Leaders[Answers]) -> Sequence[Plot]:
        """Figures that show several entries at once."""
        return ()

    def overlay(
        self, photo: NDArray[np.uint8], truth: Answers, answers: Sequence[Answers], case: int
    ) -> NDArray[np.uint8]:
        """A case's BGR photo, with the truth and the entries' answers if they can be drawn."""
        return photo


def paired(
    returns: Iterable[NDArray[Any]], cases: Sequence[Case]
) -> Iterator[tuple[Case, NDArray[Any]]]:
    """Each case with what was returned for it. There must be as many of each."""
    remaining = iter(returns)
    for done, case in enumerate(cases):
        if (returned := next(remaining, None)) is None:
            raise InputError(f"There are {done:,} answers for {len(cases):,} cases.")
        yield case, returned
    if next(remaining, None) is not None:
        raise InputError(f"There are more answers than the {len(cases):,} cases.")
