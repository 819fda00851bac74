import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from snellen_evaluator.errors import InputError, printable

if TYPE_CHECKING:
    from snellen_platform.client.server import Json, Server

Address = Annotated[
    str | None, Option("--server", metavar="URL", help="By default, that of the latest login.")
]
Challenge = Annotated[str | None, Option(help="Needed only if you are in several.")]
Task = Annotated[str | None, Option(help="Needed only if there are several.")]
Page = Annotated[int, Option(min=1, max=10**9, help="Of 50 rows.")]
Wait = Annotated[bool, Option("--wait", help="Stay until it has ended. Exits 1 if it failed.")]
AsJson = Annotated[bool, Option("--json", help="Print the API's reply.")]


def login(
    address: Annotated[str | None, Argument(help="The site, or any page of it.")] = None,
    user: Annotated[str | None, Option(help="Your user name or e-mail address.")] = None,
    with_token: Annotated[
        bool, Option("--with-token", help="Paste a token from the site, in place of a password.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Get a token for a site, and keep it. The password is asked for, or read from a pipe."""
    import socket
    from urllib.parse import urlsplit

    from snellen_platform.client import logins
    from snellen_platform.client.server import Server

    url = logins.origin(address) if address else logins.find(None)[0]
    earlier = logins.saved().get(url)
    # Before anything secret is typed, see that this is a Snellen site.
    site = Server(url)
    site.read(site.send("GET", "/challenges"), "items")
    if url.startswith("http:") and urlsplit(url).hostname not in logins.LOOPBACK:
        _note(f"{url} is not encrypted, so others on the network can read what you send.")
    if with_token:
        token = _ask("Token", secret=True).strip()
    else:
        given = {"login": user or _ask("User name or e-mail address")}
        given |= {"password": _ask("Password", secret=True), "name": socket.gethostname()[:100]}
        token = site.call("POST", "/tokens", json=given)["secret"]
    me = Server(url, token).call("GET", "/me")
    logins.save(url, token)
    if earlier and not with_token:
        with suppress(InputError):
            _revoke(Server(url, earlier))
    _print(me, as_json, lambda: print(printable(f"Logged in to {url} as {me['username']}.")))


def logout(address: Address = None) -> None:
    """Revoke this computer's token for a site, and forget it."""
    from snellen_platform.client import logins
    from snellen_platform.client.server import Refused, Server

    url = logins.find(address)[0]
    if not (token := logins.saved().get(url)):
        raise InputError(f"This computer keeps no token for {url}.")
    with suppress(Refused):  # It is revoked already.
        _revoke(Server(url, token))
    logins.save(url, None)
    print(f"Logged out of {url}.")


def submit(
    file: Annotated[Path, Argument(help="A bundle, an image archive or a prediction file.")],
    challenge: Challenge = None,
    task: Task = None,
    phase: Annotated[str | None, Option(help="Needed only if several are open.")] = None,
    name: Annotated[str, Option(help="For the leaderboard. By default, the file's.")] = "",
    wait: Wait = False,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Submit a file. After a cut, the same command resumes the upload."""
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

    from snellen_platform.client import choosing, sending

    if not (file.is_file() and os.access(file, os.R_OK)):
        what = "is a folder. Zip it first" if file.is_dir() else "is no file that you can read"
        raise InputError(printable(f"{file} {what}."))
    server = _connect(address)
    found = choosing.challenge(server, challenge)
    round, console = choosing.round_to_enter(found, task, phase), Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        line = bar.add_task("Uploading", total=file.stat().st_size)

        def show(sent: int | None) -> None:
            doing = "Connection lost. Trying again" if sent is None else "Uploading"
            bar.update(line, completed=sent, description=doing)

        submission, new = sending.submit(server, round, file, printable(name), show)
    if not new:
        _note("This very file is already submitted. It cost no try.")
    _report(server, found, submission["id"], wait=wait, as_json=as_json)


def status(
    submission: Annotated[int | None, Argument(min=1, help="Its id. By default, a list.")] = None,
    challenge: Challenge = None,
    wait: Wait = False,
    page: Page = 1,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """List your team's submissions, or show one. With --wait and no id, follow the newest."""
    from snellen_platform.client import choosing, showing

    server = _connect(address)
    found = choosing.challenge(server, challenge)
    if submission is None:
        listed = server.call("GET", f"/challenges/{found['slug']}/submissions?page={page}")
        if not (wait and listed["items"]):
            return _print(listed, as_json, lambda: showing.submissions(listed, found))
        submission = listed["items"][0]["id"]
    return _report(server, found, submission, wait=wait, as_json=as_json)


def leaderboard(
    challenge: Challenge = None,
    task: Task = None,
    phase: Annotated[str | None, Option(help="By default, the one that the site features.")] = None,
    page: Page = 1,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Show a leaderboard. A public one needs no login."""
    from snellen_platform.client import choosing, showing

    server = _connect(address, anonymous=True)
    round = choosing.round_to_show(choosing.challenge(server, challenge), task, phase)
    board = server.call("GET", f"{round}/leaderboard?page={page}")
    _print(board, as_json, lambda: showing.leaderboard(board))


def _connect(address: str | None, *, anonymous: bool = False) -> "Server":
    from snellen_platform.client import logins
    from snellen_platform.client.server import Server

    url, token = logins.find(address)
    if not (token or anonymous):
        raise InputError(f"First run `snellen login {url}`.")
    return Server(url, token)


def _report(server: "Server", challenge: "Json", id: int, *, wait: bool, as_json: bool) -> None:
    from snellen_platform.client import showing
    from snellen_platform.client.server import Unreachable

    path, said, started = f"/challenges/{challenge['slug']}/submissions/{id}", "", time.monotonic()
    found = server.call("GET", path)
    while wait and (active := [run for run in found["runs"] if run["active"]]):
        # Quick runs are seen to end at once, and long ones cost the server little.
        time.sleep(min(5, 0.05 + (time.monotonic() - started) / 20))
        news = showing.progress_of(active[0])
        try:
            found = server.call("GET", path)
        except Unreachable as error:
            news = f"{error} Still waiting."
        if news != said:
            _note(said := news)
    _print(found, as_json, lambda: showing.submission(found, server.url))
    if wait and found["state"] != "finished":
        raise typer.Exit(1)


def _revoke(server: "Server") -> None:
    server.send("DELETE", f"/tokens/{server.call('GET', '/me')['token']['id']}")


def _ask(question: str, *, secret: bool = False) -> str:
    if sys.stdin.isatty():
        return str(typer.prompt(question, hide_input=secret, err=True))
    if not (answer := sys.stdin.readline().rstrip("\r\n")):
        raise InputError(f"{question}: nothing came on standard input.")
    return answer


def _print(reply: "Json", as_json: bool, show: Callable[[], None]) -> None:
    if as_json:
        print(json.dumps(reply, indent=2))
    else:
        show()


def _note(text: str) -> None:
    print(text, file=sys.stderr)
