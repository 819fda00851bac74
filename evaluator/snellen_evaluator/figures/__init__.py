"""One set of figures for pages and reports. Importing this package does not import matplotlib."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# A name in a script that the font lacks is drawn as boxes, which is no reason to warn.
warnings.filterwarnings("ignore", "Glyph .* missing from font")


@dataclass(frozen=True)
class Plot:
    key: str
    title: str
    caption: str
    draw: Callable[[], "Figure"] = field(compare=False)


def deferred(module: str, function: str, *arguments: Any) -> Callable[[], "Figure"]:
    """A call to one of this package's drawing functions, imported only when it is made."""
    return lambda: getattr(import_module(f"{__name__}.{module}"), function)(*arguments)


def render(figure: "Figure", file_format: Literal["svg", "pdf", "png"] = "svg") -> bytes:
    from snellen_evaluator.figures.style import widen_fonts

    widen_fonts(figure)
    undated = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}
    file = io.BytesIO()
    figure.savefig(file, format=file_format, dpi=150, metadata=undated[file_format])
    return file.getvalue()
