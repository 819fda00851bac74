"""The data folder, and starting Django on it."""

import fcntl
import os
import secrets
from pathlib import Path


def home() -> Path:
    folder = Path(os.environ.get("SNELLEN_HOME") or "~/.snellen").expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # It holds the labels, and may have been made by hand.
    folder.chmod(0o700)
    return folder


def generated_secret() -> str:
    with (home() / "secret-key").open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not file.tell() and not os.fstat(file.fileno()).st_size:
            file.write(secrets.token_urlsafe(50))
        file.seek(0)
        return file.read()


def start(*, migrate: bool = True) -> None:
    """Make models importable and, for the process that a person started, the tables current."""
    import django
    from django.core.management import call_command

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "snellen_platform.settings")
    django.setup()
    if migrate:
        with (home() / "migrate.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            call_command("migrate", verbosity=0, skip_checks=True)
