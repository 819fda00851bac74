"""The `snellen` command. Each module imports its heavy parts only when its command runs."""

import sys

import typer

from snellen_evaluator.errors import InputError

app = typer.Typer(
    help="Host a medical-imaging challenge, or take part in one.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    try:
        app()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
