import shlex
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


class InputError(Exception):
    """Input that cannot be used. The text is for whoever supplied it: what, where, what to do."""


@dataclass(frozen=True)
class Problem:
    """One fault in a dataset. Excluding `images`, if there are any, settles it."""

    message: str
    images: tuple[str, ...] = ()


def some(names: Iterable[str], limit: int = 5) -> str:
    """The first few names, for a message that stays readable when thousands are at fault."""
    listed = list(names)
    rest = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return printable(", ".join(listed[:limit])) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """A user's text on one line, with nothing that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.expandtabs().split("\n")))


def one_line(text: str) -> str:
    """A name, with single spaces."""
    return " ".join(printable(text).split())


def how_to_install(extra: str) -> str:
    """This works however Snellen was installed, since pip finds it already there."""
    return f"{shlex.quote(sys.executable)} -m pip install 'snellen[{extra}]'"


def refuse(problems: Sequence[Problem]) -> None:
    """Raise the first problem, if there is one, and say what else is at fault."""
    if not problems:
        return
    message, rest = problems[0].message, problems[1:]
    if rest:
        images = some(dict.fromkeys(image for problem in rest for image in problem.images))
        message += f" {count(len(rest), 'more problem')}{f' ({images})' if images else ''}."
    raise InputError(printable(message))
