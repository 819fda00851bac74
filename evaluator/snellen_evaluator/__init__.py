"""File formats, task kinds, statistics, figures and the sandbox."""

from typing import TYPE_CHECKING, Any

from snellen_evaluator.errors import InputError

if TYPE_CHECKING:
    from snellen_evaluator.api import evaluate

__all__ = ["InputError", "evaluate"]


def __getattr__(name: str) -> Any:
    # Every command imports this package, and most of them need no NumPy.
    if name == "evaluate":
        from snellen_evaluator.api import evaluate

        return evaluate
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
