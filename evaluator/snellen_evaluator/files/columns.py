"""Which column of a table names the image and which holds the answer. Doubt is an error."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from snellen_evaluator.cases import PATIENT_COLUMNS
from snellen_evaluator.errors import InputError, Problem, some
from snellen_evaluator.files.images import SUFFIXES, image_id
from snellen_evaluator.files.tables import Table, column_name, quote, read_table

# Names of an image column, the surest first.
_IMAGE_NAMES = (
    re.compile(r"(image|img|photo|file)s?[_-]?(file)?[_-]?(name|id|path)?s?"),
    re.compile(r"id|id_code|case|case_?id|name|path|no\.?"),
)
_PATIENT_FIELDS = frozenset(
    {*PATIENT_COLUMNS, "age", "sex", "gender", "height", "weight", "eye", "split"}
    | {"data_center", "center", "centre", "site", "index", "level_0"}
)
_NOT_IMAGES = frozenset({"", "total", "grand total", "sum", "mean", "average"})
_PREDICTION_WORDS = frozenset({"prediction", "predictions", "predicted", "pred", "answer"})
_TRUTH_WORDS = frozenset({"truth", "true", "gt", "target", "reference"})


@dataclass(frozen=True)
class Sheet:
    """A table whose rows are images."""

    table: Table  # Without the image column.
    images: list[str]

    def target(
        self,
        words: Collection[str],
        *,
        predicted: bool,
        named: str | None = None,
        preferred: str = "",
    ) -> str | None:
        """The answer's column: the one named, the only candidate, or the one called by `words`."""
        if named:
            return _declared(self.table, named)
        candidates = [name for name in self.table.columns if not _is_incidental(name)]
        side, other = (_PREDICTION_WORDS, _TRUTH_WORDS)[:: 1 if predicted else -1]
        plain = [name for name in candidates if other.isdisjoint(_words(name))]
        if predicted and any(name.startswith("prob_") for name in self.table.columns):
            # Beside probabilities, a column is the answer only if its name says that and no more.
            saying = {*words, *side}
            candidates = plain = [name for name in plain if saying.issuperset(_words(name))]
        for choice in (
            [name for name in candidates if not side.isdisjoint(_words(name))],
            [name for name in self.table.columns if name == preferred],
            candidates,
            [name for name in plain if any(word in words for word in _words(name))],
        ):
            if len(choice) == 1:
                return choice[0]
        if not candidates:
            return None
        remedy = "Call it 'prediction'" if predicted else "Name it as the target column"
        raise InputError(
            f"{self.table.name}: the answer could be in any of "
            f"{some(map(quote, candidates), 8)}. {remedy}."
        )

    def answer_columns(self) -> list[str]:
        """Those that describe neither the image, nor its patient, nor the truth."""
        return [
            name
            for name in self.table.columns
            if not _is_incidental(name) and _TRUTH_WORDS.isdisjoint(_words(name))
        ]

    def fields(self, target: str | None = None) -> dict[str, Sequence[str]]:
        """The columns that say something about the image, its patient or where it was taken."""
        return {
            name: cells
            for name, cells in self.table.columns.items()
            if name != target and not name.startswith("unnamed:")
        }

    def without(self, exclude: Collection[str]) -> "Sheet":
        excluded = {image_id(name) for name in exclude}
        return self.only([row for row, image in enumerate(self.images) if image not in excluded])

    def only(self, kept: Sequence[int]) -> "Sheet":
        if len(kept) == len(self.images):
            return self
        table = replace(
            self.table,
            columns={name: [cells[r] for r in kept] for name, cells in self.table.columns.items()},
            row_numbers=[self.table.row_numbers[row] for row in kept],
        )
        return Sheet(table, [self.images[row] for row in kept])

    def index(self) -> tuple[dict[str, int], list[Problem]]:
        """The row of each image that has exactly one."""
        rows: dict[str, int] = {}
        problems = []
        for row, image in enumerate(self.images):
            if image.lower().rstrip(":") in _NOT_IMAGES:
                fault = f"{quote(image)} is a summary, not an image. Delete the row."
                fault = fault if image else "no image is named. Name it, or delete the row."
                problems.append(Problem(f"{self.table.place(row)}: {fault}"))
            elif (first := rows.setdefault(image, row)) != row:
                fault = f"{quote(image)} is also in row {self.table.row_numbers[first]}. Keep one."
                problems.append(Problem(f"{self.table.place(row)}: {fault}", (image,)))
        repeated = {image for problem in problems for image in problem.images}
        return {image: row for image, row in rows.items() if image not in repeated}, problems


def read_sheet(
    path: Path, *, name: str = "", image_column: str | None = None, known: Collection[str] = ()
) -> Sheet:
    """`known` ids, if there are any, show which column is the image's whatever it is called."""

    def is_key(title: str) -> bool:
        if image_column:
            return title == column_name(image_column)
        return bool(_IMAGE_NAMES[0].fullmatch(title))

    table = read_table(path, name=name or path.name, is_key=is_key)
    for title in table.columns:
        if title.endswith(SUFFIXES) or title in known or _is_number(title, table):
            raise InputError(
                f"{table.name} has no header: its first row holds {quote(title)}. "
                "Add a row that names the columns, such as image,prediction."
            )
    key = _declared(table, image_column) if image_column else _image_column(table, known)
    rest = {title: cells for title, cells in table.columns.items() if title != key}
    return Sheet(replace(table, columns=rest), [image_id(cell) for cell in table.columns[key]])


def _is_number(title: str, table: Table) -> bool:
    # pandas calls the one column of an unnamed series 0.
    is_series = title == "0" and next(iter(table.columns)).startswith("unnamed:")
    return not is_series and bool(re.fullmatch(r"-?\d+([.,]\d+)?", title))


def _image_column(table: Table, known: Collection[str]) -> str:
    def holds_ids(title: str) -> bool:
        ids = {image_id(cell) for cell in table.columns[title][:200]}
        return 2 * sum(image in known for image in ids) > min(len(table.row_numbers), 200)

    for choice in (
        [title for title in table.columns if _IMAGE_NAMES[0].fullmatch(title)],
        [title for title in table.columns if known and holds_ids(title)],
        [title for title, cells in table.columns.items() if cells[0].lower().endswith(SUFFIXES)],
        [title for title in table.columns if _IMAGE_NAMES[1].fullmatch(title)],
    ):
        if len(choice) == 1:
            return choice[0]
    raise InputError(
        f"{table.name}: it is not clear which of {some(map(quote, table.columns), 8)} names the "
        "images. Call that column 'image', and no other."
    )


def _declared(table: Table, title: str) -> str:
    if column_name(title) not in table.columns:
        raise InputError(
            f"{table.name} has no column {quote(title)}. "
            f"It has {some(map(quote, table.columns), 8)}."
        )
    return column_name(title)


def names_an_answer(title: str, words: Collection[str]) -> bool:
    return any(word in words or word in _PREDICTION_WORDS for word in _words(title))


def _words(title: str) -> list[str]:
    return re.findall(r"[^\W_]+", title)


def _is_incidental(title: str) -> bool:
    return (
        title in _PATIENT_FIELDS
        or title.startswith(("unnamed:", "prob_"))
        or any(pattern.fullmatch(title) for pattern in _IMAGE_NAMES)
    )
