"""One table, as HTML shows it, as CSV at full precision, and as LaTeX."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from snellen_evaluator.comparison import Difference
from snellen_evaluator.errors import printable
from snellen_evaluator.text import decimal, p_value, spreadsheet

# An `estimate` cell is an Estimate, and a `difference` cell is a Difference.
Form = Literal["text", "plain", "number", "percent", "p", "estimate", "difference"]
SYNTHETIC = "Synthetic data"

_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "{}$&#%_"},
        # At the start of a row, these would be read as part of the line break before it.
        **{mark: f"{{{mark}}}" for mark in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{MINUS SIGN}": "$-$",
        "\N{ZERO WIDTH SPACE}": r"\allowbreak{}",
    }
)
# A text column with a longer cell than this wraps in LaTeX.
_WRAP_FROM = 18


class Column(NamedTuple):
    title: str
    form: Form = "text"


@dataclass(frozen=True)
class Table:
    key: str
    title: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]

    def shown(self) -> list[list[tuple[Form, str, str]]]:
        """Each cell's form, its text, and its interval if it has one."""
        forms = [column.form for column in self.columns]
        return [
            [(form, *_shown(cell, form)) for cell, form in zip(row, forms, strict=True)]
            for row in self.rows
        ]

    def csv(self, *, synthetic: bool) -> bytes:
        header = [
            column.title + end
            for column in self.columns
            for end in (
                ("", " low", " high") if column.form in ("estimate", "difference") else ("",)
            )
        ]
        rows = [
            [
                part
                for cell, column in zip(row, self.columns, strict=True)
                for part in _parts(cell, column.form)
            ]
            for row in self.rows
        ]
        if synthetic:
            header, rows = [*header, "Data"], [[*row, "synthetic"] for row in rows]
        return spreadsheet([header, *rows]).encode("utf-8-sig")

    def latex(self, *, synthetic: bool) -> bytes:
        cells = self.shown()
        wraps = [
            column.form == "text" and any(len(row[at][1]) > _WRAP_FROM for row in cells)
            for at, column in enumerate(self.columns)
        ]
        share = 0.15 if sum(wraps) > 1 else 0.2 if len(self.columns) > 6 else 0.36
        layout = (
            f">{{\\raggedright\\arraybackslash}}p{{{share:.2f}\\linewidth}}"
            if wrap
            else _side(column)
            for column, wrap in zip(self.columns, wraps, strict=True)
        )
        caption = f"{self.title}. {f'{SYNTHETIC}. ' * synthetic}{self.caption}"
        header = " & ".join(_stack(textwrap.wrap(c.title, 14), _side(c), "b") for c in self.columns)
        lines = [
            r"% Needs \usepackage{array,booktabs,longtable}.",
            r"{\scriptsize\setlength{\tabcolsep}{3pt}\setlength{\LTcapwidth}{\linewidth}",
            f"\\begin{{longtable}}{{{''.join(layout)}}}",
            f"\\caption{{{escape(caption)}}}\\label{{tab:{self.key}}} \\\\",
            f"\\toprule {header} \\\\ \\midrule \\endfirsthead",
            f"\\toprule {header} \\\\ \\midrule \\endhead",
            r"\bottomrule \endfoot",
            *(" & ".join(_stack(cell[1:], "r", "t") for cell in row) + r" \\" for row in cells),
            r"\end{longtable}}",
        ]
        return "".join(f"{line}\n" for line in lines).encode()


def escape(text: str) -> str:
    # LaTeX would let a long name with no spaces run out of its column.
    breakable = re.sub(r"(\S{16})(?=\S{4})", "\\1\N{ZERO WIDTH SPACE}", printable(text))
    return breakable.translate(_LATEX)


def _side(column: Column) -> str:
    return "l" if column.form == "text" else "r"


def _stack(lines: Sequence[str], side: str, anchor: str) -> str:
    shown = [escape(line) for line in lines if line]
    if len(shown) < 2:
        return "".join(shown)
    body = r" \\ ".join(shown)
    return f"\\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{body}\\end{{tabular}}"


def _parts(cell: Any, form: Form) -> tuple[Any, ...]:
    if form not in ("estimate", "difference"):
        return (printable(cell) if isinstance(cell, str) else cell,)
    if cell is None:
        return None, None, None
    return cell.difference if isinstance(cell, Difference) else cell.value, cell.low, cell.high


def _shown(cell: Any, form: Form) -> tuple[str, str]:
    if cell is None:
        return ("" if form == "text" else decimal(None)), ""
    if form in ("estimate", "difference"):
        value, low, high = (
            decimal(part, "+" * (form == "difference")) for part in _parts(cell, form)
        )
        return value, "" if cell.low is None else f"{low} to {high}"
    if form == "p":
        return p_value(cell), ""
    if form == "number":
        return decimal(cell), ""
    if form == "percent":
        return f"{cell:.1f}", ""
    return printable(cell) if isinstance(cell, str) else f"{cell:,}", ""
