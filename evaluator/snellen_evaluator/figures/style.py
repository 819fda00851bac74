"""The look that every figure shares. Nothing here changes matplotlib's global settings."""

import textwrap
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.text import Text
from rich.cells import cell_len

from snellen_evaluator.errors import printable
from snellen_evaluator.resampling import Floats

# Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SERIES = (BLUE, ORANGE, GREEN, VERMILION, "#CC79A7", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":")
INK, GREY, FAINT = "#222222", "#777777", "#E6E6E6"
SMALL = 9
# The colour and marker of each kind of entry.
MARKS = {
    "model": (BLUE, "o"),
    "ensemble": (GREEN, "s"),
    "baseline": (GREY, "o"),
    "reader": (ORANGE, "^"),
}
# Fonts with Chinese, Japanese and Korean, as Linux, macOS and Windows name them.
_EAST_ASIAN = (
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
)


def canvas(
    x: str = "", y: str = "", *, width: float = 4.8, height: float = 4.2
) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, dress(figure.add_subplot(), x, y)


def dress(axes: Axes, x: str, y: str) -> Axes:
    axes.set_xlabel(x, color=INK, parse_math=False)
    axes.set_ylabel(y, color=INK, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelcolor=INK, labelsize=SMALL)
    axes.set_axisbelow(True)
    return axes


def named_rows(names: Sequence[str], x: str, *, row_height: float = 0.3) -> tuple[Figure, Axes]:
    """A canvas with a row for each name, from the top down, that grows to fit them."""
    shown = [shorten(name) for name in names]
    width = 4.6 + 0.085 * max(map(cell_len, shown), default=0)
    figure, axes = canvas(x, width=width, height=1.1 + row_height * len(names))
    axes.set_yticks(range(len(names)), shown, parse_math=False)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=FAINT)
    return figure, axes


def points(axes: Axes, x: Floats, y: Floats) -> None:
    # Thousands of vector points would make a page slow.
    many = len(x) > 2000
    size, alpha = (4, 0.2) if many else (16, 0.55)
    axes.scatter(x, y, s=size, color=BLUE, alpha=alpha, linewidths=0, rasterized=many, zorder=2)


def legend_below(figure: Figure, columns: int) -> None:
    key = figure.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize=SMALL)
    _make_room(figure, key)


def shorten(name: str, limit: int = 40) -> str:
    """Both ends are kept, since the names of related entries often differ only at the end."""
    name = printable(name)
    return name if len(name) <= limit else f"{name[: limit - 13]}…{name[-12:]}"


def folded(name: str, width: int) -> str:
    """On up to three short lines."""
    lines = textwrap.wrap(shorten(name, 3 * width - 3), width)
    return "\n".join(lines if len(lines) <= 3 else textwrap.wrap(shorten(name, 2 * width), width))


def in_legend(name: str) -> str:
    # A legend reads dollars as mathematics, and skips a label that starts with an underscore.
    return " " * name.startswith("_") + shorten(name).replace("$", r"\$")


def headed(figure: Figure, *lines: str) -> Figure:
    """Add lines of text above a figure, whose drawing keeps its size."""
    if shown := [shorten(line) for line in lines if line]:
        figure.set_figheight(figure.get_figheight() + 0.08 + 0.16 * len(shown))
        title = figure.suptitle("\n".join(shown), size=SMALL + 1, color=INK, parse_math=False)
        _make_room(figure, title)
    return figure


def widen_fonts(artist: Artist) -> None:
    """Matplotlib's own font has no East Asian letters."""
    for text in artist.findobj(Text):
        if any(cell_len(letter) > 1 for letter in text.get_text()):
            installed = get_font_names()
            text.set_fontfamily(["sans-serif", *(f for f in _EAST_ASIAN if f in installed)])


def _make_room(figure: Figure, centred: Artist) -> None:
    """The layout lets whatever is wider than the figure run off its edges."""
    widen_fonts(centred)
    needed = centred.get_window_extent().width / figure.dpi
    figure.set_figwidth(max(figure.get_figwidth(), 1.04 * needed))
