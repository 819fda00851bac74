"""Who is in each split, by lesion and centre."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from snellen_evaluator.cases import Truth
from snellen_evaluator.files.tables import number
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.report.tables import Column, Form, Table
from snellen_evaluator.subgroups import MAX_GROUPS
from snellen_evaluator.text import mean_and_sd

# A column is recognised by any of these words in its name.
_CENTRE = {"centre", "center", "site", "hospital", "clinic", "institution"}
_EYE = {"eye", "laterality", "side"}
_SEX = {"sex", "gender"}
_SEXES = {"male": "Male", "m": "Male", "female": "Female", "f": "Female"}
_GROUPING = ("Lesion", "Split", "Centre")


def characteristics(rules: Rules[Any], splits: Mapping[str, Truth[Any]]) -> list[Table]:
    people, labels = [], []
    for place, truth, rows in _groups(splits):
        people.append(place | _people(truth, rows))
        labels.append(place | dict(rules.summarise(rules.take(truth.answers, rows))))
    titles = {title for row in people for title in row}
    known = "Age and sex are over the images for which they are recorded. "
    absent = "A dash is not recorded." if "Patients" in titles else "The truth names no patients."
    caption = known * any(title.startswith(("Age", "Sex", "Male", "Female")) for title in titles)
    return [
        _table("dataset", "Characteristics of the dataset", caption + absent, people),
        _table("labels", "The truth in each split", "Counts are of images.", labels),
    ]


def _groups(
    splits: Mapping[str, Truth[Any]],
) -> Iterator[tuple[dict[str, str], Truth[Any], list[int]]]:
    for lesion in sorted({case.lesion for truth in splits.values() for case in truth.cases}):
        for split, truth in splits.items():
            own = [row for row, case in enumerate(truth.cases) if case.lesion == lesion]
            cells, centres = _column(truth, _CENTRE), dict[str, list[int]]()
            for row in own if cells else ():
                centres.setdefault(cells[row] or "Not recorded", []).append(row)
            groups = sorted(centres.items()) if len(centres) <= MAX_GROUPS else []
            if own and len(groups) != 1:
                groups.append(("All" if cells else "", own))
            for centre, rows in groups:
                names = (lesion.replace("_", " "), split, centre)
                yield dict(zip(_GROUPING, names, strict=True)), truth, rows


def _people(truth: Truth[Any], rows: Sequence[int]) -> dict[str, Any]:
    found: dict[str, Any] = {"Images": len(rows)}
    if (patients := truth.patients) and any(patients[row] for row in rows):
        # As in resampling, an image with no patient stands alone.
        whose = {row: patients[row] or row for row in rows}
        found["Patients"] = len(set(whose.values()))
        if (eyes := _column(truth, _EYE)) and all(eyes[row] for row in rows):
            found["Eyes"] = len({(whose[row], eyes[row].casefold()) for row in rows})
    if cells := _column(truth, {"age"}):
        ages = np.array([number(cells[row]) for row in rows])
        if len(ages := ages[~np.isnan(ages)]):
            found["Age, mean (SD)"] = mean_and_sd(ages.tolist())
    cells = _column(truth, _SEX)
    # A code such as 1 or 2 is shown as it is, since either might mean female.
    sexes = [_SEXES.get(cells[r].casefold(), f"Sex {cells[r]}") for r in rows if cells and cells[r]]
    if 0 < len(kinds := set(sexes)) <= 4:
        for sex in sorted(kinds | {"Female", "Male"} if kinds & {"Female", "Male"} else kinds):
            found[f"{sex}, %"] = 100 * sexes.count(sex) / len(sexes)
    return found


def _column(truth: Truth[Any], words: set[str]) -> Sequence[str]:
    names = (name for name in truth.columns if words.intersection(re.split(r"[\W_]+", name)))
    return truth.columns.get(min(names, key=len, default=""), ())


def _table(key: str, title: str, caption: str, rows: Sequence[Mapping[str, Any]]) -> Table:
    def form(name: str) -> Form:
        return "text" if name in _GROUPING else "percent" if name.endswith("%") else "plain"

    names = list(dict.fromkeys(name for row in rows for name, cell in row.items() if cell != ""))
    names.sort(key=lambda name: _GROUPING.index(name) if name in _GROUPING else len(_GROUPING))
    cells = [[row.get(name) for name in names] for row in rows]
    return Table(key, title, caption, [Column(name, form(name)) for name in names], cells)
