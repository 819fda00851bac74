"""How numbers and users' words are written on pages, in reports and in spreadsheets."""

import csv
import io
import statistics
from collections.abc import Iterable, Sequence

# An entry against readers.
OUTCOMES = {
    "better": "Better",
    "worse": "Worse",
    "unsettled": "Not settled",
    "undefined": "No test",
}
NON_INFERIORITY = {True: "Yes", False: "Not shown", None: "No test"}


def decimal(value: float | None, form: str = "") -> str:
    """Three decimals, with a true minus sign. The form "+" also shows a plus."""
    if not isinstance(value, int | float):
        return "\N{EN DASH}"
    digits = ",.1f" if abs(value) >= 100 else ".3f"
    return f"{value:{form}z{digits if abs(value) < 1e9 else '.2e'}}".replace("-", "\N{MINUS SIGN}")


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else decimal(p)


def marked(name: str, kind: str, caveat: str) -> str:
    """An entry's name, with whatever sets it apart from a team's model."""
    evident = kind in ("model", *name.lower().split())
    marks = ", ".join(filter(None, ["" if evident else kind, caveat]))
    return f"{name} ({marks})" if marks else name


def mean_and_sd(values: Sequence[float]) -> str:
    spread = f" ({statistics.stdev(values):.2f})" if len(values) > 1 else ""
    return f"{statistics.fmean(values):z.2f}{spread}".replace("-", "\N{MINUS SIGN}")


def spreadsheet(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which no text is run as a formula."""
    text = io.StringIO()
    # Quoted, or a spreadsheet that splits at semicolons would find a formula inside a name.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell
