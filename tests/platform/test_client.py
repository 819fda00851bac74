import hashlib
import io
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from snellen_platform import commands
from snellen_platform.api.models import Token
from snellen_platform.api.tokens import issue
from snellen_platform.client import logins, sending
from snellen_platform.client.server import Server
from snellen_platform.submissions.models import Submission
from snellen_platform.uploads import store
from snellen_platform.uploads.models import Upload
from snellen_platform.uploads.refusals import Refusal

from tests import tiny

pytestmark = pytest.mark.once

PASSWORD = "a long synthetic password"


@pytest.fixture
def snellen(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, with settings of its own."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    for name in ("SNELLEN_SERVER", "SNELLEN_TOKEN"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments, typed=""):
        monkeypatch.setattr(sys, "argv", ["snellen", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as ended:
            commands.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code, out=out, err=err)

    return run


@pytest.fixture
def site(live_server, world, snellen):
    """A server with no workers, at which the member is logged in."""
    logins.save(live_server.url, issue(world.member, "")[1])
    return live_server.url


@pytest.fixture
def elsewhere(site):
    """Another server, which notes what it is sent and redirects to the first."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.send_response(307)
            self.send_header("Location", site + self.path)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", seen
        server.shutdown()


def large(world):
    (path := world.path("model.tar.gz")).write_bytes(b"\x1f\x8b" + os.urandom(6 * 2**20))
    return path


def test_login_keeps_a_private_token_and_replaces_the_earlier_one(world, site, snellen):
    world.member.set_password(PASSWORD)
    world.member.save()
    earlier = Token.objects.get().pk
    assert snellen("login", site, "--user=member", typed="no\n").code == 2
    done = snellen("login", f"{site}/c/tiny/", typed=f"member\n{PASSWORD}\n")
    assert done.out == f"Logged in to {site} as member.\n"
    assert Token.objects.get().pk != earlier
    [kept] = logins.folder().iterdir()
    assert (kept.stat().st_mode & 0o777, PASSWORD in kept.read_text()) == (0o600, False)
    assert snellen("logout").code == 0
    assert not Token.objects.exists()
    assert "snellen login" in snellen("status").err


def test_login_takes_a_token_from_the_site(world, site, snellen):
    assert snellen("login", "--with-token", typed="snellen_0\n").code == 2
    done = snellen("login", "--with-token", "--json", typed=issue(world.rival, "")[1])
    assert json.loads(done.out)["username"] == "rival"


def test_a_token_goes_only_to_its_own_server(site, elsewhere, snellen, monkeypatch):
    other, seen = elsewhere
    assert "sends us on" in snellen("leaderboard", "--server", other).err
    monkeypatch.setenv("SNELLEN_TOKEN", logins.saved()[site])
    assert "Set SNELLEN_SERVER" in snellen("leaderboard", "--server", other).err
    monkeypatch.setenv("SNELLEN_SERVER", site)
    snellen("leaderboard", "--server", other)
    assert seen == [None, None]
    logins.save(site, None)
    assert snellen("status").code == 0


def test_bad_input_exits_2_with_one_message(world, site, snellen):
    file = tiny.grades_file(world.path("p.csv"))
    for arguments, message in [
        (["submit", file], "Give --task, one of: grading, lesions, refraction."),
        (["submit", file.parent], "is a folder"),
        (["submit", file.with_name("none")], "is no file"),
        (["submit", file, "--task=x"], "There is no task x. Choose: grading,"),
        (["submit", file, "--task=grading", "--phase=test"], "takes no uploads"),
        (["status", "--challenge=../me"], "There is no challenge ../me. Choose: tiny."),
        (["status", 99], "no such thing"),
        (["leaderboard", "--task=grading", "--phase=test"], "under embargo"),
        (["login", "ftp://localhost"], "Give the site's address"),
        (["login", "http://me:secret@localhost"], "Give the site's address"),
    ]:
        done = snellen(*arguments)
        assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
        assert message in done.err
    world.pass_deadline()
    assert "validation: This phase closed on" in snellen("submit", file, "--task=grading").err


def test_status_and_leaderboard_show_names_as_text(world, site, snellen):
    submission = world.submit_grades(world.member, name="[red]x")
    submission.run.entry.team.name = "\x1b[2JOurs"
    submission.run.entry.team.save()
    board = snellen("leaderboard", "--task=grading").out
    assert "\x1b" not in board
    assert all(text in board for text in ("[red]x", "1.000 (", "synthetic"))
    listed = snellen("status").out
    assert all(text in listed for text in ("finished", "grading, validation: 4 submissions left"))
    assert json.loads(snellen("status", submission.pk, "--json").out)["score"] == 1


def test_an_upload_rides_out_a_fault_and_a_later_command_resumes_it(
    world, site, snellen, monkeypatch
):
    path, offsets, append = large(world), [], store.append

    def faulty(upload, offset, blocks):
        offsets.append(offset)
        if len(offsets) == 1:
            append(upload, offset, list(blocks)[:1])
            raise Refusal(502, "", "")
        return append(upload, offset, blocks)

    def interrupt(sent):
        if sent and sent > 2**20:
            raise KeyboardInterrupt

    monkeypatch.setattr(store, "append", faulty)
    round = "/challenges/tiny/tasks/grading/phases/validation"
    with pytest.raises(KeyboardInterrupt):
        sending.submit(Server(site, logins.saved()[site]), round, path, "", interrupt)
    reached = Upload.objects.get().path.stat().st_size
    done = snellen("submit", path, "--task=grading", "--json")
    assert offsets[:3] == [0, 2**20, reached]
    assert json.loads(done.out)["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert [each.name for each in logins.folder().iterdir()] == ["tokens.json"]


def test_a_file_that_changes_on_the_way_is_not_submitted(world, site, snellen, monkeypatch):
    path, append = large(world), store.append
    monkeypatch.setattr(store, "append", lambda *given: path.touch() or append(*given))
    assert "changed while" in snellen("submit", path, "--task=grading").err
    assert not Submission.objects.exists()
    assert not Upload.objects.exists()


def test_wait_gives_a_score_or_the_log_from_public_cases(hidden_world, serve, engine, snellen):
    world = hidden_world
    logins.save(serve().url, issue(world.member, "")[1])
    broken = tiny.bundle(world.path("broken.zip"), "1 / 0", before="print(image[0, 0])")
    done = snellen("submit", broken, "--task=grading", "--wait")
    hidden, public = done.out.split("Repeated on public sample cases")
    assert (done.code, "Traceback" in hidden, "ZeroDivisionError" in public) == (1, False, True)
    sound = tiny.bundle(world.path("sound.zip"), tiny.PERFECT["grading"])
    done = snellen("submit", sound, "--task=grading", "--wait", "--json")
    assert (done.code, json.loads(done.out)["score"]) == (0, 1)
    assert "It cost no try" in snellen("submit", sound, "--task=grading").err


def test_the_client_imports_neither_django_nor_numpy():
    modules = ["commands", "client.choosing", "client.sending", "client.showing"]
    code = "".join(f"import snellen_platform.{name}\n" for name in modules)
    code += "import sys; print({'django', 'numpy', 'aiohttp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
