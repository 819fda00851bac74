"""Every feature through each interface that has it, at MMAC's size and at ten times its cases.

Photos are small (200 px), so that the large set fits the frame cache; `upload_to_leaderboard.py`
has full-size ones. Baselines have benchmarks of their own.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import cv2
import harness
import numpy as np

SIZES = {"mmac": (915, 113), "tenfold": (9150, 1130)}
TEAMS, READERS, SIDE = 7, 5, 200
SNELLEN = [str(Path(sys.executable).with_name("snellen"))]
PYTHON = """
import json, sys, time
from snellen_evaluator import evaluate
arguments = json.loads(sys.argv[1])
evaluate(**arguments)
started = time.perf_counter()
evaluate(**arguments)
print(time.perf_counter() - started)
"""


def process(*command, env=None):
    """Its time, its peak memory in MB, and what it printed."""
    # Through a small parent, since a child's peak starts from that of the process that forked it.
    measured = "import os,sys,time;t=time.perf_counter();p=os.spawnv(1,sys.argv[1],sys.argv[1:]);"
    measured += "_,s,r=os.wait4(p,0);print('\\n',time.perf_counter()-t,r.ru_maxrss/1024,s)"
    full = [sys.executable, "-Sc", measured, *map(str, command)]
    result = subprocess.run(full, capture_output=True, text=True, env=os.environ | (env or {}))
    printed, _, last = result.stdout.rstrip().rpartition("\n")
    seconds, peak, status = map(float, last.split())
    assert status == 0, result.stderr
    return seconds, peak, printed


def write_answers(folder, count, prefix):
    """Tables and mask folders that are right most of the time."""
    rng = np.random.default_rng(len(prefix))
    rows = [line.split(",") for line in (folder / "truth.csv").read_text().splitlines()[1:]]
    for n in range(count):
        lines = []
        for image, grade, *_ in rows:
            odds = rng.random(5) + (0.6 + n / 30) * (np.arange(5) == int(grade))
            lines.append(",".join([image, *(f"{p:.6f}" for p in odds / odds.sum())]))
        header = ",".join(["image", *(f"prob_{label}" for label in range(5))])
        (folder / f"{prefix}{n}.csv").write_text("\n".join([header, *lines]))
    return [folder / f"{prefix}{n}.csv" for n in range(count)]


def write_masks(folder, count):
    for n in range(count):
        for path in (folder / "masks").rglob("*.png"):
            target = folder / f"marked{n}" / path.relative_to(folder / "masks")
            target.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(target), np.roll(cv2.imread(str(path), 0), (n + 1, n), (0, 1)))
    return [folder / f"marked{n}" for n in range(count)]


def write_reads(folder):
    rng = np.random.default_rng(5)
    rows = [line.split(",")[:2] for line in (folder / "truth.csv").read_text().splitlines()[1:]]
    lines = [
        ",".join([image, *(str((int(grade) + (rng.random() < 0.25)) % 5) for _ in range(READERS))])
        for image, grade in rows
    ]
    header = ",".join(["image", *(f"reader {n}" for n in range(READERS))])
    (folder / "reads.csv").write_text("\n".join([header, *lines]))
    return folder / "reads.csv"


def without_a_server(folder, tables, masks, reads, bundle):
    grades = {"task": "classification", "truth": folder / "truth.csv", "target_column": "grade"}
    marks = {"task": "segmentation", "truth": folder / "masks"}
    works = {
        "Score and rank 7 tables": (grades, tables, {}),
        "Score and rank 3 sets of masks": (marks, masks, {}),
        "An ensemble of masks": (marks, masks, {"ensemble": "vote"}),
        "An ensemble, 5 readers, subgroups": (
            grades,
            tables,
            {"ensemble": "mean", "reader": reads, "by": "centre"},
        ),
        "The report": (grades, tables, {"reader": reads, "report": folder / "report"}),
    }
    for name, (task, files, more) in works.items():
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in (task | more).items()]
        yield name, "command", *process(*SNELLEN, "evaluate", *flags, *files)[:2]
        if "report" not in more:
            plural = {"ensemble": "ensembles", "reader": "readers", "by": "by"}
            arguments = task | {plural[key]: [value] for key, value in more.items()}
            text = json.dumps(arguments | {"predictions": files}, default=str)
            _, peak, printed = process(sys.executable, "-c", PYTHON, text)
            yield name, "Python", float(printed), peak
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in grades.items()]
    checked = process(*SNELLEN, "check", bundle, *flags, "--images", folder / "photos")
    yield "Check a bundle", "command", *checked[:2]


def timed(work, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times), None


def on_the_server(address, folder, slug, tables, masks, bundle):
    from snellen_platform.accounts.models import User
    from snellen_platform.api.tokens import issue
    from snellen_platform.challenges.models import Challenge
    from snellen_platform.leaderboards.models import Entry
    from snellen_platform.submissions.models import Run
    from snellen_platform.work.models import Chore

    yield "Import", "command", *process(*SNELLEN, "import", folder)[:2]
    challenge = Challenge.objects.get(slug=slug)
    teams = [harness.new_team(challenge, f"{slug}-{n}").user for n in range(TEAMS)]
    organiser = User.objects.create_superuser(f"{slug}-organiser")
    tokens = {user: issue(user, "benchmark")[1] for user in (organiser, *teams)}
    sessions = {user: harness.signed_in(user) for user in tokens}
    board = f"{address}/c/{slug}/leaderboards/classification/test/"
    api = f"{address}/api/challenges/{slug}/tasks/classification/phases/test/"

    def call(user, method, url, **options):
        headers = {"Authorization": f"Bearer {tokens[user]}"}
        reply = sessions[user].request(method, url, headers=headers, **options)
        assert reply.ok, reply.text
        busy = (Run.objects.filter(state__in=Run.ACTIVE), Chore.objects.filter(state="waiting"))
        if method == "POST":
            harness.until(lambda: not any(rows.exists() for rows in busy))

    def submit(user, path, url=api + "submissions"):
        return lambda: call(user, "POST", url, files={"file": (path.name, path.read_bytes())})

    page = f"{address}/c/{slug}/submit/classification/test/"
    for user, table in zip(teams[2:], tables[2:], strict=True):
        submit(user, table)()
    yield "A table, until it is scored", "page", *timed(submit(teams[0], tables[0], page))
    yield "A table, until it is scored", "API", *timed(submit(teams[1], tables[1]))
    zipped = Path(shutil.make_archive(masks[0], "zip", masks[0]))
    marks = api.replace("classification", "segmentation") + "submissions"
    yield "Masks, until they are scored", "API", *timed(submit(teams[0], zipped, marks))
    yield "A bundle, cold worker", "page", *timed(submit(teams[0], bundle, page))
    yield "A bundle, warm worker", "API", *timed(submit(teams[1], bundle))
    login = {"SNELLEN_SERVER": address, "SNELLEN_TOKEN": tokens[teams[2]]}
    where = ("--challenge", slug, "--task", "classification")
    sent = process(*SNELLEN, "submit", bundle, "--wait", *where, env=login)
    yield "A bundle, warm worker", "command", *sent[:2]
    yield "Leaderboard", "command", *process(*SNELLEN, "leaderboard", *where, env=login)[:2]

    entry = address + Entry.objects.filter(round__task__challenge=challenge)[0].get_absolute_url()
    views = {
        ("Leaderboard", "page"): board,
        ("Leaderboard", "API"): api + "leaderboard",
        ("Submissions", "page"): f"{address}/c/{slug}/submissions/",
        ("An entry", "page"): entry,
    }
    stored = {
        "ROC figure": entry + "figures/roc.svg",
        "Paired tests": board + "ranking/",
        "Two entries compared": board + "compare/",
        "Subgroups": board + "subgroups/",
        "Hard cases": board + "hard-cases/",
    }
    for name, url in stored.items():
        yield f"{name}, first view", "page", *timed(lambda url=url: call(organiser, "GET", url))
        views[f"{name}, later views", "page"] = url
    for label, url in views.items():
        yield *label, *timed(lambda url=url: call(organiser, "GET", url), 15)
    chores = {
        "An ensemble of 7": ("ensembles/", {"chosen": "top", "top": 7, "method": "mean"}),
        "The report": ("report/", {}),
    }
    for name, (path, data) in chores.items():
        before = Chore.objects.filter(state="done").count()
        yield (
            name,
            "page",
            *timed(lambda p=path, d=data: call(organiser, "POST", board + p, data=d)),
        )
        assert Chore.objects.filter(state="done").count() > before, name
    assert not Run.objects.filter(state="failed").exists()
    yield "Export", "command", *process(*SNELLEN, "export", slug, "--out", folder / "out.zip")[:2]


def workers_peak():
    from snellen_platform.work.models import Worker

    for queue, name in Worker.objects.order_by("queue").values_list("queue", "name"):
        status = Path("/proc", name.rpartition(":")[2], "status").read_text()
        yield f"The {queue} worker", "", None, int(status.split("VmHWM:")[1].split()[0]) / 1024


def cell(seconds, peak):
    time = (
        "" if seconds is None else f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.0f} ms"
    )
    return ", ".join(filter(None, [time, peak and f"{peak:.0f} MB"]))


def main():
    with harness.installation() as root:
        from snellen_platform.demo.packing import write_bundle

        code = harness.model_code("int(image[100, 100, 2]) % 5")
        bundle, results = write_bundle(root / "bundle.zip", {"model.py": code}), {}
        for slug, (cases, marked) in SIZES.items():
            photos = harness.write_photos(root / slug / "photos", cases, SIDE)
            folder = harness.write_challenge(
                root / slug, photos, masks=marked, access="images", slug=slug
            )
            tables, masks = write_answers(folder, TEAMS, "team"), write_masks(folder, 3)
            rows = list(without_a_server(folder, tables, masks, write_reads(folder), bundle))
            with harness.served() as address:
                rows += on_the_server(address, folder, slug, tables, masks, bundle)
                rows += workers_peak()
            for name, interface, *measured in rows:
                results.setdefault((name, interface), []).append(measured)
        table = [
            [*label, cell(*small), cell(*large), f"{large[0] / small[0]:.1f}x" if small[0] else ""]
            for label, (small, large) in results.items()
        ]
        sizes = (f"{cases:,} cases, {masks:,} masks" for cases, masks in SIZES.values())
        harness.print_table(["work", "through", *sizes, "growth"], table)


if __name__ == "__main__":
    main()
