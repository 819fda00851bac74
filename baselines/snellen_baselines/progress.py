"""What a command says while it works. It goes to stderr, and bars only to a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


class Reporter:
    def __init__(self, *, quiet: bool = False) -> None:
        self.console = Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, soft_wrap=True
        )

    def say(self, text: str) -> None:
        self.console.print(text)

    def track(self, items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
        if self.console.quiet or not self.console.is_terminal:
            return items
        return track(items, description, total, console=self.console, transient=True)
