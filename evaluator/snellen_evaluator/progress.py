from collections.abc import Callable, Iterable
from typing import Any

# Wraps a slow loop, as `rich.progress.track` does: the items, a description and their number.
Track = Callable[[Iterable[Any], str, int], Iterable[Any]]


def untracked(items: Iterable[Any], description: str, total: int) -> Iterable[Any]:
    return items
