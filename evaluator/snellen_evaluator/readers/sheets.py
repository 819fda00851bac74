"""Reads in a table: one reader's, a column for each reader, or a row for each read."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snellen_evaluator.cases import Case, TruthSource
from snellen_evaluator.errors import InputError, Problem, refuse, some
from snellen_evaluator.files.columns import Sheet, names_an_answer, read_sheet
from snellen_evaluator.files.patient_fields import BLANKS
from snellen_evaluator.files.tables import column_name, quote
from snellen_evaluator.readers.reading import Reads

if TYPE_CHECKING:
    from snellen_evaluator.kinds.tabular import TabularRules

_WHO = re.compile(r"(reader|grader|rater|observer)(_?(name|id))?")
_ABOUT_A_READ = re.compile(
    r"(comment|note|remark|second)s?|time|timestamp|date|saved|duration|confidence"
    r"|consensus|majority|adjudicated|mean|average|median"
)


def read_columns(
    rules: "TabularRules[Any]",
    path: Path,
    cases: Sequence[Case] | None,
    name: str,
    like: TruthSource | None,
) -> dict[str, Reads]:
    """A blank cell or a missing row is a case that the reader has not read."""
    known = {case.image for case in cases or ()}
    sheet = read_sheet(path, name=name, known=known).without(like.exclude if like else ())
    if unknown := [r for r, i in enumerate(sheet.images) if cases and i and i not in known]:
        raise InputError(
            f"{sheet.table.place(unknown[0])}: {quote(sheet.images[unknown[0]])} is not an image "
            "of this set. Correct the name, or delete the row."
        )
    found, truth = {}, column_name(like.target_column or "") if like else ""
    for reader, column, own in _split(sheet, rules.answer_words, truth):
        index, problems = own.index()
        refuse(problems)
        answers, faults = rules.parse(own, column, predicted=False)
        title = quote(own.table.titles[column])
        refuse(
            [
                Problem(f"{own.table.place(row)}, column {title}: {fault}", (own.images[row],))
                for row, fault in sorted(faults.items())
            ]
        )
        images = sorted(index)
        found[reader] = Reads(
            tuple(map(Case, images)), rules.take(answers, [index[image] for image in images])
        )
    return found


def all_numbers(paths: Sequence[Path], words: Collection[str]) -> list[float]:
    """Every read of every reader, from which a scale can be told."""
    sheets = (part for path in paths for part in _split(read_sheet(path), words))
    return [value for _, column, own in sheets for value in own.table.numbers(column)]


def _split(
    sheet: Sheet, words: Collection[str], truth: str = ""
) -> Iterator[tuple[str, str, Sheet]]:
    """Each reader's name ("" for a table's only one), column and answered rows."""
    table = sheet.table
    who = next((title for title in table.columns if _WHO.fullmatch(title)), None)
    columns = [c for c in sheet.answer_columns() if c != who and not _ABOUT_A_READ.fullmatch(c)]
    columns = [column for column in columns if column != truth] or columns
    if who and not columns:
        columns, who = [who], None
    if not columns:
        raise InputError(f"{table.name} has no column of reads. Add one for each reader.")
    # `grade` beside `A` and `B` could be the truth, or the read beside two other fields.
    plain = [column for column in columns if names_an_answer(column, words)]
    bare = any(column in words or column == "prediction" for column in columns)
    if len(columns) > 1 and (who or bare or 0 < len(plain) < len(columns)):
        raise InputError(
            f"{table.name}: it is not clear which of {some(map(quote, columns), 8)} are reads. "
            "Keep only the image's column and one column for each reader."
        )
    for column in columns:
        cells = table.columns[column]
        read = [row for row, cell in enumerate(cells) if cell not in BLANKS]
        if not read:
            raise InputError(
                f"{table.name}: {quote(table.titles[column])} holds no reads. Delete the column."
            )
        if who is None:
            yield table.titles[column] if len(columns) > 1 else "", column, sheet.only(read)
            continue
        by_reader: dict[str, list[int]] = {}
        for row in read:
            if not (reader := table.columns[who][row]):
                raise InputError(f"{table.place(row)}: no reader is named. Name one.")
            by_reader.setdefault(column_name(reader), []).append(row)
        for rows in by_reader.values():
            yield table.columns[who][rows[0]], column, sheet.only(rows)
