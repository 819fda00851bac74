"""The data folder, and starting Django on it."""

import fcntl
import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from snellen_evaluator.errors import InputError

SECRET = "secret-key"


def home() -> Path:
    folder = Path(os.environ.get("SNELLEN_HOME") or "~/.snellen").expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # It holds the labels, and may have been made by hand.
        folder.chmod(0o700)
    except OSError as error:
        raise InputError(
            f"Cannot keep data in {folder}: {error.strerror}. "
            f"Set SNELLEN_HOME to a folder that this user (id {os.getuid()}) owns."
        ) from None
    return folder


def kept(name: str, make: Callable[[], str]) -> str:
    """The text of a file in the data folder, which whoever comes first writes."""
    with (home() / name).open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not os.fstat(file.fileno()).st_size:
            file.write(make())
        file.seek(0)
        return file.read()


def generated_secret() -> str:
    import secrets

    return kept(SECRET, lambda: secrets.token_urlsafe(50))


def start(*, migrate: bool = True) -> None:
    """Make models importable and, for the process that a person started, the tables current."""
    import logging

    import django
    from django.core.exceptions import ImproperlyConfigured

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "snellen_platform.settings")
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise InputError(str(error)) from None
    logging.captureWarnings(True)
    if migrate:
        # By name, since the apps import this module.
        import_module("snellen_platform.operations.startup").prepare()
