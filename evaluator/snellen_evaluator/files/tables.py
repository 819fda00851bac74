"""CSV, TSV and xlsx as people save them, turned into a header and rows of text."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from snellen_evaluator.errors import InputError
from snellen_evaluator.files import workbooks

MAX_BYTES = 100 << 20
MAX_ROWS = 1_000_000
MAX_CELLS = 20_000_000
# A header is looked for this far down, below any title.
_TOP_ROWS = 30
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "utf_16_le", "gb18030"]
_DELIMITERS = "\t;|,"
_DECIMAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_PLAIN = re.compile(r"[0-9.eE+-]*")
_GROUPED = re.compile(r"\D?[1-9]\d{0,2},\d{3}")

# With its number, as a spreadsheet shows it. The garbage collector passes over tuples of text.
Row = tuple[int, tuple[str, ...]]


@dataclass(frozen=True)
class Table:
    name: str
    # Lower-case names, with underscores for spaces. Cells are stripped text.
    columns: dict[str, Sequence[str]]
    row_numbers: Sequence[int]
    titles: dict[str, str]  # Each column's name as it was written.
    semicolons: bool = False

    def place(self, row: int) -> str:
        return f"{self.name}, row {self.row_numbers[row]}"

    def numbers(self, column: str) -> list[float]:
        """The column's values; NaN for a cell that is no finite number."""
        cells = self.columns[column]
        # Nearly every column is plain, and then `float` alone is five times faster.
        if _PLAIN.fullmatch("".join(cells)):
            with suppress(ValueError):
                if math.isfinite(sum(values := list(map(float, cells)))):
                    return values
        values = list(map(number, cells))
        numeric = {row: cells[row] for row, value in enumerate(values) if value == value}
        if commas := [row for row, cell in numeric.items() if "," in cell]:
            mixed = any("." in cell for cell in numeric.values())
            grouped = all(_GROUPED.fullmatch(cells[row]) for row in commas)
            if mixed or (grouped and not self.semicolons):
                raise InputError(
                    f"{self.place(commas[0])}: the comma in {quote(cells[commas[0]])} could mark "
                    f"decimals or thousands. Write all of {quote(column)} with decimal points."
                )
        return values


def number(cell: str) -> float:
    """NaN if the cell is no finite number. A comma marks decimals."""
    text = cell.replace("\N{MINUS SIGN}", "-").replace(",", ".")
    return value if _DECIMAL.fullmatch(text) and math.isfinite(value := float(text)) else math.nan


def column_name(text: str) -> str:
    return re.sub(r"\s+", "_", text.strip().lower())


def quote(cell: str) -> str:
    """A cell for a message: short, on one line and free of control characters."""
    return repr(cell if len(cell) <= 40 else cell[:40] + "…")


def read_table(path: Path, *, name: str, is_key: Callable[[str], bool]) -> Table:
    """`is_key` knows a column name that marks the header, however many titles are above it."""
    if not path.is_file():
        fault = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{name} {fault}. Give a CSV, TSV or xlsx table.")
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(name)
    data = path.read_bytes()
    if data.startswith(workbooks.SIGNATURES):
        return _tabulate(name, _sheet_rows(data, name, is_key), is_key)
    if max(map(data.count, _DELIMITERS.encode())) > MAX_CELLS:
        raise _too_large(name)
    text = _decode(data, name)
    try:
        delimiter = _delimiter(text)
        rows = _filled(_split(text, delimiter), name)
    except csv.Error as error:
        raise InputError(f"{name} cannot be read as CSV ({error}). Check its quotes.") from error
    return _tabulate(name, rows, is_key, semicolons=delimiter == ";")


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} is too large. The limits for a table are {MAX_BYTES >> 20} MB, "
        f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells."
    )


def _decode(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1, chunk_size=128)
    # A table has too little prose for the library's own ranking, which goes by language.
    match = min(
        matches,
        key=lambda m: (m.encoding != "utf_8", m.chaos > 0.1, _ENCODINGS.index(m.encoding)),
        default=None,
    )
    if match is None or "\0" in str(match):
        raise InputError(f"{name} is not a table. Save it as CSV or xlsx.")
    return str(match)


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _delimiter(text: str) -> str:
    """The one that splits most of the first rows. Commas come last: they may be decimal marks."""

    def rows_split(delimiter: str) -> int:
        rows = islice(_split(text[:100_000], delimiter), 4 * _TOP_ROWS)
        return sum(len(row) > 1 for row in rows)

    split = {delimiter: rows_split(delimiter) for delimiter in _DELIMITERS}
    return next(mark for mark, rows in split.items() if rows >= 0.7 * max(split.values()))


def _filled(rows: Iterable[Iterable[str]], name: str) -> list[Row]:
    kept, width = [], 0
    for line, row in enumerate(rows, 1):
        cells = list(map(str.strip, row))
        while cells and not cells[-1]:
            cells.pop()
        width = max(width, len(cells))
        if line > MAX_ROWS + _TOP_ROWS or line * width > MAX_CELLS:
            raise _too_large(name)
        if cells:
            kept.append((line, tuple(cells)))
    return kept


def _sheet_rows(data: bytes, name: str, is_key: Callable[[str], bool]) -> list[Row]:
    if (book := workbooks.read_workbook(data)) is None:
        raise InputError(
            f"{name} is not a workbook, or is a damaged or very large one. Save the table as CSV."
        )
    sheets = {title: rows for title, cells in book.items() if (rows := _filled(cells, name))}
    keyed = [title for title, rows in sheets.items() if _keyed_header(rows, is_key) is not None]
    titles = keyed or list(sheets)
    if len(titles) > 1:
        listed = ", ".join(map(quote, titles[:5]))
        raise InputError(f"{name} has several sheets that could be meant ({listed}). Keep one.")
    return sheets[titles[0]] if titles else []


def _keyed_header(rows: list[Row], is_key: Callable[[str], bool]) -> int | None:
    for at, (_, cells) in enumerate(rows[:_TOP_ROWS]):
        if len(cells) > 1 and any(is_key(column_name(cell)) for cell in cells):
            return at
    return None


def _tabulate(
    name: str, rows: list[Row], is_key: Callable[[str], bool], *, semicolons: bool = False
) -> Table:
    if not rows:
        raise InputError(f"{name} is empty. It needs a header row and a row for each image.")
    start = _keyed_header(rows, is_key)
    if start is None:
        widths = [len(cells) for _, cells in rows[: 4 * _TOP_ROWS]]
        usual = sorted(widths)[len(widths) // 2]
        start = next(at for at, width in enumerate(widths) if width >= usual)
    header = [column_name(cell) for cell in rows[start][1]]
    body = rows[start + 1 :]
    if not body:
        raise InputError(f"{name} has no rows below its header. Add a row for each image.")
    for line, cells in body:
        if len(cells) > len(header):
            raise InputError(
                f"{name}, row {line}: {len(cells)} cells, but the header has {len(header)}. "
                "Name every column, and quote any cell that holds a comma."
            )
    columns: dict[str, Sequence[str]] = {}
    for at, title in enumerate(header):
        column = tuple([cells[at] if at < len(cells) else "" for _, cells in body])
        if not (title or any(column)):
            continue
        title = title or f"unnamed:{at}"  # pandas reads its own index back as "Unnamed: 0".
        if title in columns:
            raise InputError(
                f"{name}, row {rows[start][0]}: two columns are called {quote(title)}. Rename one."
            )
        columns[title] = column
    titles = {title: title for title in columns} | dict(zip(header, rows[start][1], strict=True))
    return Table(name, columns, [line for line, _ in body], titles, semicolons)
