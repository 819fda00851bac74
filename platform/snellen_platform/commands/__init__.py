"""The `snellen` command. Each module imports its heavy parts only when its command runs."""

import sys

import typer

from snellen_evaluator.errors import InputError
from snellen_platform.commands import (
    baseline,
    check,
    client,
    demo,
    evaluate,
    export,
    importing,
    operating,
    research,
    reset_password,
    serve,
)

app = typer.Typer(
    help="Host a medical-imaging challenge, or take part in one.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(serve.serve)
app.command()(serve.worker)
app.command("import")(importing.import_)
app.command()(export.export)
app.command()(check.check)
app.command()(evaluate.evaluate)
app.command()(client.login)
app.command()(client.logout)
app.command()(client.submit)
app.command()(client.status)
app.command()(client.leaderboard)
app.command()(operating.doctor)
app.command()(operating.backup)
app.command()(operating.restore)
app.command("reset-password")(reset_password.reset_password)
baseline.app.command()(research.pretrain)
baseline.app.command()(research.compare)
app.add_typer(baseline.app, name="baseline")


def main() -> None:
    try:
        app()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
