"""What a task kind declares about readers, and the form in which their answers are held."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from snellen_evaluator.cases import Case
from snellen_evaluator.resampling import Floats, Weights

Widget = Literal["choice", "number", "brush"]
Chart = Literal["operating_points", "bars"]


class Reads(NamedTuple):
    """One reader's answers to the cases that they have read, which need not be all."""

    cases: Sequence[Case]
    answers: Any


@dataclass(frozen=True)
class Coefficient:
    """The agreement of a whole panel, from one reader's `answer` statistic in each row."""

    title: str
    measure: Callable[[NDArray[Any], Weights], Floats]


@dataclass(frozen=True)
class Reading:
    widget: Widget
    # Answers case by case, as `Rules.from_returns` takes them back.
    as_returns: Callable[[Any], Iterable[Any]]
    # The metrics on which models are tested against readers.
    compared: tuple[str, ...]
    # Metrics that do not depend on which of two readers stands in for the truth.
    agreement: tuple[str, ...]
    # `operating_points` sets the first compared metric against the second.
    chart: Chart
    coefficient: Coefficient | None = None
    mmac_test: Literal["one-sample t test", "Mann-Whitney test"] | None = None
    # For the Mann-Whitney test: the values whose mean is a compared metric.
    per_image: Callable[[Mapping[str, NDArray[Any]], str], Floats] | None = None
    # What the widget shows: each choice's value and name, or the number's unit.
    choices: tuple[tuple[int, str], ...] = ()
    unit: str = ""
