"""A challenge from import to backup, on a real `snellen serve` with one container worker."""

import os
import shutil
import statistics
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import harness
from everything_inputs import ONE_IN, TABLES_EACH
from harness import snellen

TASK = "/api/challenges/timed/tasks/classification"
ROUND, BOARD = f"{TASK}/phases/test", "/c/timed/leaderboards/classification/test/"
SUBMIT = {
    "page": "/c/timed/submit/{}/test/",
    "API": "/api/challenges/timed/tasks/{}/phases/test/submissions",
}


def descendants(pid):
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in listing.read_text().split():
                yield from (child, *descendants(child))


def timed(work, repeats=1):
    """The median time, and the most memory that any process of the server held meanwhile."""
    server, times = [Path("/proc", pid) for pid in descendants(os.getpid())], []
    for process in server:
        (process / "clear_refs").write_text("5")
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    peaks = ((p / "status").read_text().partition("VmHWM:")[2].split()[0] for p in server)
    return statistics.median(times), max(map(int, peaks)) / 1024


def settle():
    """Until the workers have nothing left to do, and nothing has failed."""
    from snellen_platform.ensembles.models import Search
    from snellen_platform.submissions.models import Run
    from snellen_platform.work.models import Chore

    def idle():
        assert not (failed := Chore.objects.filter(state="failed").first()), failed.message
        runs, chores = Run.objects.filter(state__in=Run.ACTIVE), Chore.objects.exclude(state="done")
        return not (runs.exists() or Search.objects.exists() or chores.exists())

    harness.until(idle, 1800)
    assert not Run.objects.filter(state="failed").exists()


class Person:
    def __init__(self, address, user):
        from snellen_platform.api.tokens import issue

        self.address, self.session = address, harness.signed_in(user)
        self.login = {"SNELLEN_SERVER": address, "SNELLEN_TOKEN": issue(user, "benchmark")[1]}
        self.session.headers["Authorization"] = f"Bearer {self.login['SNELLEN_TOKEN']}"

    def get(self, path):
        with self.session.get(self.address + path, stream=True) as reply:
            reply.raise_for_status()
            assert sum(map(len, reply.iter_content(1 << 20)))

    def post(self, path, file=None, *, field="file", wait=True, **body):
        """A page that refuses shows its form again, so only a redirect counts."""
        files = file and {field: (file.name, file.read_bytes())}
        reply = self.session.post(self.address + path, files=files, allow_redirects=False, **body)
        fine = reply.ok if path.startswith("/api/") or "json" in body else reply.is_redirect
        assert fine, reply.text
        if wait:
            settle()

    def command(self, *arguments):
        return snellen(*arguments, "--challenge=timed", env=self.login)


def served(inputs):
    from snellen_platform.accounts.models import User
    from snellen_platform.challenges.models import Challenge

    work = inputs.folder.parent
    yield "Import", "command", *snellen("import", inputs.folder)
    challenge = Challenge.objects.get()
    with harness.served() as address:
        organiser = Person(address, User.objects.create_superuser("organiser"))
        names = (f"team-{number}" for number in range(inputs.size.teams))
        teams = [Person(address, harness.new_team(challenge, name).user) for name in names]
        yield from submitting(inputs, teams)
        yield from viewing(organiser, teams[0], challenge)
        yield from reading(inputs, organiser, challenge)
        yield from organising(inputs, organiser, challenge)
        zipped = Path(shutil.make_archive(inputs.folder, "zip", inputs.folder))
        again = partial(organiser.post, "/new/", zipped, field="archive", data={"slug": "again"})
        yield "Import", "page", *timed(again)
        assert Challenge.objects.filter(slug="again").exists()
    yield "Export", "command", *snellen("export", "timed", "--out", work / "export.zip")
    yield "Import an export", "command", *snellen("import", work / "export.zip", "--slug=copy")
    yield "Back up", "command", *snellen("backup", work / "backup")
    empty = {"SNELLEN_HOME": str(work / "restored")}
    yield "Restore", "command", *snellen("restore", work / "backup", env=empty)


def submitting(inputs, teams):
    def from_many(task, senders, files):
        for team, file in zip(senders, files, strict=True):
            team.post(SUBMIT["API"].format(task), file, wait=False)
        settle()

    few, first = teams[::ONE_IN], teams[0]
    cold = partial(first.post, SUBMIT["page"].format("classification"), inputs.model())
    yield "A bundle, cold worker", "page", *timed(cold)
    for name, task, senders, make in (
        ("All teams' tables", "classification", teams * TABLES_EACH, inputs.grades),
        ("All teams' masks", "segmentation", few, inputs.masks),
        ("All teams' bundles", "classification", few, inputs.model),
    ):
        files = [make() for _ in senders]
        yield name, "API", *timed(partial(from_many, task, senders, files))
    for name, task, make in (
        ("One more table", "classification", inputs.grades),
        ("One more set of masks", "segmentation", inputs.masks),
        ("One more bundle", "classification", inputs.model),
    ):
        for interface, path in SUBMIT.items():
            files, path = [make() for _ in range(3)], path.format(task)
            yield name, interface, *timed(lambda p=path, f=files: first.post(p, f.pop()), 3)
        yield name, "command", *first.command("submit", make(), "--wait", f"--task={task}")
    for name in ("An image, cold worker", "An image, warm worker"):
        image = inputs.model(image=True)
        yield (
            name,
            "API",
            *timed(partial(first.post, SUBMIT["API"].format("classification"), image)),
        )


def viewing(organiser, team, challenge):
    from snellen_platform.leaderboards.models import Standing
    from snellen_platform.submissions.models import Submission

    entry = Standing.objects.filter(round__task__slug="classification")[0].entry.get_absolute_url()
    submission = Submission.objects.earliest("pk").get_absolute_url()
    views = {
        "The challenge": ("/c/timed/", "/api/challenges/timed"),
        "The leaderboard": (BOARD, f"{ROUND}/leaderboard"),
        "The leaderboard as CSV": (f"{BOARD[:-1]}.csv", f"{ROUND}/leaderboard.csv"),
        "Submissions": ("/c/timed/submissions/", "/api/challenges/timed/submissions"),
        "A submission": (submission, "/api/challenges" + submission[2:-1]),
        "Teams": ("/c/timed/organise/teams/", "/api/challenges/timed/teams"),
        "The queue": ("/c/timed/organise/queue/", "/api/challenges/timed/queue"),
        "The starter kit": ("/c/timed/kits/classification.zip", f"{TASK}/kit"),
        "The images": (
            "/c/timed/data/classification/test/images.zip",
            f"{TASK}/datasets/test/files/images.zip",
        ),
        "An entry": (entry,),
        "The ensemble builder": (BOARD + "ensembles/",),
    }
    for name, paths in views.items():
        for interface, path in zip(SUBMIT, paths, strict=False):
            yield name, interface, *timed(partial(organiser.get, path), 11)
    yield "The leaderboard", "command", *team.command("leaderboard", "--task=classification")
    yield "Submissions", "command", *team.command("status")
    stored = {
        "ROC curves": entry + "figures/roc.svg",
        "Paired tests of all pairs": BOARD + "ranking/",
        "Rank stability": BOARD + "ranking/stability.svg",
        "Two entries compared": BOARD + "compare/",
        "Subgroups": BOARD + "subgroups/",
        "Hard cases": BOARD + "hard-cases/",
    }
    for name, path in stored.items():
        yield f"{name}, first view", "page", *timed(partial(organiser.get, path))
        yield f"{name}, later views", "page", *timed(partial(organiser.get, path), 11)


def reading(inputs, organiser, challenge):
    from snellen_platform.accounts.models import User
    from snellen_platform.readers.desk import Desk
    from snellen_platform.readers.models import Result, Study

    study = BOARD + "study/"
    organiser.post(study + "settings/", data={"takes_reads": "on"})
    reads = partial(organiser.post, study + "readers/", inputs.reads(), data={"form": "import"})
    yield "Import five readers", "page", *timed(reads)
    yield "Against readers, first view", "page", *timed(lambda: (organiser.get(study), settle()))
    assert Result.objects.get().panel
    yield "Against readers, later views", "page", *timed(partial(organiser.get, study), 11)
    yield "Readers' progress", "page", *timed(partial(organiser.get, study + "readers/"), 11)

    challenge.memberships.create(user=(user := User.objects.create_user("reader")), role="reader")
    reader, desk = Person(organiser.address, user), Desk(Study.objects.get(), user)
    path, cases = f"/c/timed/reading/{desk.study.pk}/", iter(desk.cases)
    answer = {"json": {"revision": 1, "seconds": 1, "value": 2}, "wait": False}
    for name, work in {
        "A reader opens the study": lambda: reader.get(path),
        "A reader's next photo": lambda: reader.get(f"{path}{next(cases)}.png"),
        "A reader's answer": lambda: reader.post(f"{path}{next(cases)}.json", **answer),
    }.items():
        yield name, "page", *timed(work, 11)


def organising(inputs, organiser, challenge):
    from snellen_platform.submissions.finals import freeze_due

    def fix(row):
        return {"image": row["image"], "value": str((int(row["grade"]) + 1) % 5), "note": "Again"}

    first, second = map(fix, inputs.rows[:2])
    top = {"chosen": "top", "top": 7}
    acts = {
        "An ensemble of 7": (
            (BOARD + "ensembles/", top | {"method": "mean"}),
            (f"{ROUND}/ensembles", top | {"method": "vote"}),
        ),
        "The report": ((BOARD + "report/", {}), (f"{ROUND}/report", {})),
        "Correct a label, and score all again": (
            (f"/c/timed/organise/tasks/classification/test/correct/?image={first['image']}", first),
            (f"{TASK}/datasets/test/corrected-case", second),
        ),
        "Export": (("/c/timed/organise/export/", {}), ("/api/challenges/timed/export", {})),
    }
    for name, ((page, fields), (route, body)) in acts.items():
        yield name, "page", *timed(partial(organiser.post, page, data=fields))
        yield name, "API", *timed(partial(organiser.post, route, json=body))

    def finals():
        organiser.post("/api/challenges/timed/phases/test/close")
        freeze_due()  # Or the sweep would, up to two seconds later.
        settle()

    search = partial(organiser.post, f"{TASK}/phases/final/ensemble-search", json={})
    yield "Search for an ensemble, and run its members", "API", *timed(search)
    yield "Run the finals", "API", *timed(finals)
