"""A table for a terminal. Its cells are others' text, and must not steer it."""

from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from snellen_evaluator.errors import printable

UNDEFINED = "n/a"


def grid(header: Sequence[str], rows: Iterable[Sequence[str]], words: Collection[int]) -> Table:
    """The columns of `words` are set to the left, and the others, which are numbers, right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, title in enumerate(header):
        table.add_column(Text(printable(title)), justify="left" if column in words else "right")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def print_grid(table: Table) -> None:
    # A table that is too wide overflows, since a number must never be cut short.
    Console(width=10_000).print(table)


def number(value: float | None, style: str = ".3f") -> str:
    return UNDEFINED if value is None else f"{value:{style}}"


def with_interval(
    value: float | None, low: float | None, high: float | None, style: str = ".3f"
) -> str:
    if value is None:
        return UNDEFINED
    if low is None or high is None:
        return f"{value:{style}} (no interval)"
    return f"{value:{style}} ({low:{style}}, {high:{style}})"
