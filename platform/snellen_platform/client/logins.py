"""Tokens on this computer, each kept with the server that made it."""

import json
import os
from pathlib import Path
from urllib.parse import urlsplit

import typer

from snellen_evaluator.errors import InputError, printable
from snellen_evaluator.files.saving import whole_file

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def folder() -> Path:
    return Path(typer.get_app_dir("snellen"))


def origin(address: str) -> str:
    """The server of any address on it. With no scheme, that is https unless it is this machine."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        scheme = parts.scheme or ("http" if parts.hostname in LOOPBACK else "https")
        usable = parts.hostname and parts.port != 0 and parts.username is None
    except ValueError:
        usable = False
    if not usable or scheme not in ("http", "https"):
        raise InputError("Give the site's address, such as https://eyes.example.org.")
    return f"{scheme}://{parts.netloc.lower()}"


def saved() -> dict[str, str]:
    """By server. The latest login comes last."""
    path = folder() / "tokens.json"
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged. Delete it, and run `snellen login`.") from None


def save(server: str, token: str | None) -> None:
    """None forgets the server."""
    tokens = {known: secret for known, secret in saved().items() if known != server}
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with whole_file(folder() / "tokens.json", 0o600) as file:
        file.write(json.dumps(tokens | ({server: token} if token else {}), indent=2).encode())


def find(address: str | None) -> tuple[str, str]:
    """The server that is meant, and its token or ""."""
    named, token = os.environ.get("SNELLEN_SERVER"), os.environ.get("SNELLEN_TOKEN", "").strip()
    if token and not named:
        raise InputError("Set SNELLEN_SERVER too, to the site that SNELLEN_TOKEN is from.")
    chosen = address or named or next(reversed(saved()), None)
    if not chosen:
        raise InputError("First run `snellen login ADDRESS`, with the address of the site.")
    server = origin(printable(chosen))
    if token and named and origin(named) == server:
        return server, token
    return server, saved().get(server, "")
