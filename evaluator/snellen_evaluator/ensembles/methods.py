"""What a task kind declares about how its answers combine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from snellen_evaluator.resampling import Floats

TITLES = {
    "vote": "Vote",
    "mean": "Mean",
    "weighted": "Weighted mean",
    "median": "Median",
    "or": "OR",
    "and": "AND",
}
# The one method whose members' weights may differ.
WEIGHTED = "weighted"


@dataclass(frozen=True)
class Method:
    # From each member's answers and weight. The members' order must not matter.
    combine: Callable[[Sequence[Any], Floats], Any]
    rule: str
    # A per-case statistic that every member must have.
    needs: str = ""
    # What `combine` gives with each member left out, where all can be had at once.
    without_each: Callable[[Sequence[Any]], Sequence[Any]] | None = None

    def leaving_out(self, members: Sequence[Any], weights: Floats) -> Iterable[Any]:
        if self.without_each:
            return self.without_each(members)
        return (
            self.combine([*members[:at], *members[at + 1 :]], np.delete(weights, at))
            for at in range(len(members))
        )


@dataclass(frozen=True)
class Combining:
    # By a key of `TITLES`. The first is the default.
    methods: Mapping[str, Method]
    # Why the other keys do not apply, to follow "does not fit:".
    otherwise: str
    # How alike each two members are. Only identical answers have the diagonal's value.
    likeness: Callable[[Sequence[Any]], Floats]
    likeness_title: str
    # Each of these may have a method of its own.
    lesions: tuple[str, ...] = ()
