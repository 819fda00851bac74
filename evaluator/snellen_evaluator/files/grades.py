"""Grades and their probabilities, from a table's cells or from what a model returned."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.errors import InputError, some
from snellen_evaluator.files.tables import Table, quote
from snellen_evaluator.resampling import Floats

# Each label's name, or "".
Scale = Mapping[int, str]


def name_key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


def read_grades(
    table: Table, column: str, scale: Scale
) -> tuple[NDArray[np.int64], dict[int, str]]:
    """Each row's label, written as a number or a declared name, and the rows at fault."""
    named = _by_name(scale)
    labels, faults = [], {}
    for row, (cell, number) in enumerate(
        zip(table.columns[column], table.numbers(column), strict=True)
    ):
        label = number if number in scale else named.get(name_key(cell))
        if label is None:
            faults[row] = (
                _not_a_grade(quote(cell), scale) if cell else "the grade is blank. Fill it in."
            )
        labels.append(label or 0)
    return np.array(labels, np.int64), faults


def read_probabilities(table: Table, scale: Scale) -> tuple[Floats | None, dict[int, str]]:
    """The `prob_<label>` columns, if there are any, and the rows at fault."""
    spellings = _by_name(scale) | {f"{label}{end}": label for label in scale for end in ("", ".0")}
    titles = [title for title in table.columns if title.startswith("prob_")]
    if not titles:
        return None, {}
    columns = {spellings.get(name_key(title.removeprefix("prob_"))): title for title in titles}
    wanted = list(scale)
    if len(scale) == 2 and list(columns) == wanted[1:]:
        wanted = wanted[1:]
    if set(columns) != set(wanted) or len(titles) != len(wanted):
        raise InputError(
            f"{table.name} has the columns {some(map(quote, titles), 8)}. "
            f"Give one for each grade ({some((f'prob_{label}' for label in scale), 8)}), or none."
        )
    values = np.array([table.numbers(columns[label]) for label in wanted]).T
    unread = {}
    for row, at in np.argwhere(np.isnan(values)).tolist():
        title = columns[wanted[at]]
        unread[row] = f"{title} is {quote(table.columns[title][row])}. Give a number from 0 to 1."
    if len(wanted) == 1:
        values = np.hstack([1 - values, values])
    plainly_sound = (np.abs(values.sum(axis=1) - 1) < 0.005) & ((values >= 0) & (values <= 1)).all(
        1
    )
    faults = {
        row: _probability_fault(values[row]) for row in np.flatnonzero(~plainly_sound).tolist()
    }
    return values, {row: fault for row, fault in faults.items() if fault} | unread


def returned_fault(returned: NDArray[Any], scale: Scale) -> str:
    """Why this is neither a grade nor a vector of probabilities; "" if it is one."""
    if returned.dtype.kind in "biuf":
        if returned.size == 1:
            return "" if returned.item() in scale else _not_a_grade(str(returned.item()), scale)
        if returned.size == len(scale) and returned.size in returned.shape:
            return _probability_fault(returned.ravel().tolist())
    return (
        f"the answer is {returned.dtype} of shape {returned.shape}. "
        f"Return one grade, or {len(scale)} probabilities."
    )


def _by_name(scale: Scale) -> dict[str, int]:
    return {name_key(name): label for label, name in scale.items() if name}


def _not_a_grade(text: str, scale: Scale) -> str:
    return f"{text} is not a grade. Use one of {some(map(str, scale), 10)}."


def _probability_fault(values: Sequence[float]) -> str:
    total = sum(values)
    if total != total:
        return "a probability is NaN. Give a number from 0 to 1 for each grade."
    if min(values) < 0 or max(values) > 1:
        return "a probability is outside 0 to 1. Apply softmax to logits; do not use percentages."
    # Each may have been rounded to two decimals.
    if abs(total - 1) > min(0.005 * len(values), 0.05) + 1e-9:
        return f"the probabilities add up to {total:.3g}. Scale them to add up to 1."
    return ""
