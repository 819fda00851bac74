from pathlib import Path
from typing import Annotated

import typer

from snellen_evaluator.errors import InputError, some
from snellen_platform import home
from snellen_platform.commands.importing import show_progress


def export(
    slug: Annotated[str, typer.Argument(help="The challenge, as in its address: /c/SLUG/.")],
    out: Annotated[Path | None, typer.Option(help="The zip to write. SLUG.zip by default.")] = None,
) -> None:
    """Write a whole challenge, hidden labels and teams' models included, to one zip."""
    home.start()
    from snellen_evaluator.files.saving import replacing
    from snellen_platform.challenges.models import Challenge
    from snellen_platform.exports.writing import write_export

    if not (challenge := Challenge.objects.filter(slug=slug).first()):
        known = some(Challenge.objects.values_list("slug", flat=True), 20) or "none"
        raise InputError(f"There is no challenge {slug}. This installation has: {known}.")
    out = out or Path(f"{slug}.zip")
    if out.exists():
        raise InputError(f"{out} exists already. Move it, or name another file with --out.")
    try:
        with replacing(out) as partial:
            partial.touch(0o600)
            write_export(challenge, partial, track=show_progress)
    except OSError as error:
        raise InputError(f"{out} could not be written: {error.strerror or error}.") from None
    print(f"Wrote {out}. It holds the hidden labels, so keep it from the teams.")
