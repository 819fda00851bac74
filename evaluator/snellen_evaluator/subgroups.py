"""An entry's results by centre, sex, age band or any other column of the truth."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from snellen_evaluator.cases import PATIENT_COLUMNS, Truth
from snellen_evaluator.errors import InputError, some
from snellen_evaluator.figures import Plot, deferred
from snellen_evaluator.files.tables import column_name, number, quote
from snellen_evaluator.kinds.rules import FEW_CASES, CaseStats, Rules
from snellen_evaluator.resampling import Indices, Resamples
from snellen_evaluator.scoring import Estimate, Record, sample, summarise

MAX_GROUPS = 50
# A column with more distinct whole numbers than this is a measurement.
_MAX_CODES = 25


class Group(Record):
    name: str
    cases: int
    units: int  # Patients, or images if the truth names none.
    small: bool
    metrics: dict[str, Estimate]  # The score and the leaderboard's columns.


class Subgroups(Record):
    column: str
    overall: Group
    groups: tuple[Group, ...]

    def plot(self) -> Plot:
        rows = {f"{group.name} ({group.cases:,})": group.metrics["score"] for group in self.groups}
        return Plot(
            f"by-{self.column}",
            f"Score by {self.column.replace('_', ' ')}",
            "With 95% intervals and case counts. A hollow point has too few cases for an "
            "interval. The dashed line is the score on all cases.",
            deferred("comparisons", "forest", rows, "Score", self.overall.metrics["score"].value),
        )


def subgroup_columns(truth: Truth[Any]) -> list[str]:
    """The columns that split the cases into a few groups."""
    return [
        column
        for column, cells in sorted(truth.columns.items())
        if column not in PATIENT_COLUMNS and 1 < len(_split(column, cells)) <= MAX_GROUPS
    ]


def subgroups(
    rules: Rules[Any], truth: Truth[Any], stats: CaseStats, resamples: Resamples, column: str
) -> Subgroups:
    if (column := column_name(column)) not in truth.columns:
        usable = some(subgroup_columns(truth), 10) or "none"
        raise InputError(f"The truth has no column {quote(column)}. Columns to group by: {usable}.")
    members = _split(column, truth.columns[column])
    if len(members) > MAX_GROUPS:
        raise InputError(
            f"{quote(column)} has {len(members):,} values. The limit is {MAX_GROUPS} groups."
        )

    def group(name: str, cases: Indices) -> Group:
        weights = resamples.weights.only(cases)
        theirs = {key: values[cases] for key, values in stats.items()}
        metrics = summarise(sample(rules, theirs, weights, rules.metrics))
        units = len(np.unique(weights.unit))
        return Group(
            name=name, cases=len(cases), units=units, small=units < FEW_CASES, metrics=metrics
        )

    overall = group("All", np.arange(len(truth.cases)))
    groups = tuple(group(name, cases) for name, cases in members.items())
    return Subgroups(column=column, overall=overall, groups=groups)


def _split(column: str, cells: Sequence[str]) -> dict[str, Indices]:
    """The cases of each group: numbers ascending, then words, then blanks."""
    values = {cell: number(cell) for cell in dict.fromkeys(cells)}
    band = _bands(column, [values[cell] for cell in cells if not math.isnan(values[cell])])
    spellings: dict[str, str] = {}
    place = {}
    for cell, value in values.items():
        if math.isnan(value):
            name = spellings.setdefault(cell.casefold(), cell) or "Not recorded"
            place[cell] = (1 if cell else 2, 0.0, name)
        else:
            place[cell] = (0, *band(value))
    members: dict[str, list[int]] = {name: [] for *_, name in sorted(place.values())}
    for case, cell in enumerate(cells):
        members[place[cell][2]].append(case)
    return {name: np.array(cases) for name, cases in members.items()}


def _bands(column: str, values: list[float]) -> Callable[[float], tuple[float, str]]:
    """Decades of age, quartiles of other measurements; a code, such as a centre's, stays itself."""
    if "age" in re.split(r"[\W_]+", column) and len(set(values)) > 10:
        return lambda age: (start := age // 10 * 10, f"{start:g} to {start + 9:g}")
    distinct = set(values)
    if len(distinct) <= (_MAX_CODES if all(value.is_integer() for value in distinct) else 10):
        return lambda code: (code, f"{code:.15g}")
    cuts = np.quantile(values, [0.25, 0.5, 0.75], method="inverted_cdf").tolist()
    quartile = {value: bisect_left(cuts, value) for value in sorted(distinct)}
    last = {part: value for value, part in quartile.items()}
    first = {part: value for value, part in reversed(quartile.items())}
    return lambda value: (part := quartile[value], f"{first[part]:g} to {last[part]:g}")
