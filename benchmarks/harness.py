"""A throwaway installation on loopback, for the benchmarks that time the whole platform."""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import requests

LESIONS = ("Lacquer_Cracks", "Choroidal_Neovascularization", "Fuchs_Spot")


@contextmanager
def installation():
    """Starts Django on an empty data folder, and gives a folder to work in."""
    with tempfile.TemporaryDirectory(prefix="snellen-benchmark-") as folder:
        for name in ("DATABASE_URL", "REDIS_URL", "SNELLEN_BUCKET", "SNELLEN_URL", "EMAIL_URL"):
            os.environ.pop(name, None)
        os.environ |= {"SNELLEN_HOME": f"{folder}/home", "SNELLEN_LOG_LEVEL": "WARNING"}
        from snellen_platform import home

        home.start()
        yield Path(folder)


@contextmanager
def served(workers=1):
    """The address of a `snellen serve` whose workers have all started."""
    from snellen_platform.work.models import Worker

    command = [
        sys.executable,
        "-m",
        "snellen_platform",
        "serve",
        "--port=0",
        f"--workers={workers}",
    ]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    try:
        address = re.search(r"http://[^/]+", process.stdout.readline())[0]
        until(lambda: Worker.objects.able().count() == workers + 2)
        time.sleep(1)
        yield address
    finally:
        process.terminate()
        process.wait()


def until(condition, seconds=600, every=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            sys.exit(f"Still waiting after {seconds} s.")
        time.sleep(every)
    return result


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


def snellen(*arguments, env=None):
    """A command's time and peak memory."""
    return process(Path(sys.executable).with_name("snellen"), *arguments, env=env)[:2]


def write_photos(folder, count, size, source=None):
    """PNGs made from the photos in `source`, or else from drawn ones. No two are equal."""
    from snellen_platform.demo import fundus

    rng = np.random.default_rng(1)
    if source:
        originals = [cv2.imread(str(path)) for path in sorted(source.rglob("*.jpg"))[:count]]
    else:
        originals = [fundus.draw(fundus.patient_eyes(rng)[0], rng)[0] for _ in range(40)]
    folder.mkdir(parents=True)

    def write(number):
        photo = cv2.resize(originals[number % len(originals)], (size, size))
        photo[0, 0] = list(number.to_bytes(3))
        cv2.imwrite(str(folder / f"{number:06}.png"), photo)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write, range(count)))
    return sorted(folder.iterdir())


def write_challenge(folder, photos, *, masks=0, access="hidden", slug="timed", finals=False):
    """MMAC's tasks with random labels. The first `masks` photos are the segmentation's.

    The phase `test` takes uploads. With `finals`, grading has a second that runs them again.
    """
    rng = np.random.default_rng(2)
    with (folder / "truth.csv").open("w", newline="") as file:
        rows = [
            [path.name, rng.integers(5), rng.uniform(-10, 3), i // 2, 30 + i // 2 % 50, i // 2 % 3]
            for i, path in enumerate(photos)
        ]
        csv.writer(file).writerows(
            [["image", "grade", "dioptres", "patient", "age", "centre"], *rows]
        )
    table = {
        "images": str(photos[0].parent.relative_to(folder)),
        "truth": "truth.csv",
        "access": access,
    }
    tasks = {
        "classification": {"labels": [0, 1, 2, 3, 4], "data": table | {"target_column": "grade"}},
        "regression": {"data": table | {"target_column": "dioptres"}},
    }
    for i, path in enumerate(photos[:masks]):
        mask = np.zeros(cv2.imread(str(path)).shape[:2], np.uint8)
        cv2.circle(
            mask, (rng.uniform(0.4, 0.6, 2) * len(mask)).astype(int), len(mask) // 20, 255, -1
        )
        (lesion := folder / "masks" / LESIONS[i % 3]).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(lesion / path.name), mask)
    if masks:
        marked = table | {"truth": "masks"}
        tasks["segmentation"] = {"lesions": LESIONS, "absent_masks": "skip", "data": marked}
    for kind, task in tasks.items():
        task |= {"kind": kind, "datasets": {"test": task.pop("data")}}
    limits = {"daily_limit": None, "daily_failure_limit": None}
    phases = {"test": limits}
    if finals:
        tasks["classification"]["datasets"]["final"] = tasks["classification"]["datasets"]["test"]
        phases["final"] = {"role": "test"}
    spec = {"slug": slug, "title": "Synthetic", "synthetic": True, "approve_teams": False}
    (folder / "challenge.yaml").write_text(json.dumps(spec | {"tasks": tasks, "phases": phases}))
    return folder


def load(folder):
    from snellen_evaluator.challenge.locate import locate
    from snellen_platform.challenges.importing import import_challenge

    return import_challenge(locate(folder, folder))


def new_team(challenge, name):
    """Its one member, as a viewer."""
    from snellen_platform.accounts.models import User
    from snellen_platform.challenges.access import viewer_of
    from snellen_platform.teams.joining import found_team

    user = User.objects.create_user(name)
    found_team(viewer_of(user, challenge.slug), name, accepts_terms=True)
    return viewer_of(user, challenge.slug)


def signed_in(user):
    """An HTTP session with this user's cookies."""
    from django.test import Client

    client = Client()
    client.force_login(user)
    session = requests.Session()
    session.trust_env = False
    session.cookies.update({"sessionid": client.cookies["sessionid"].value, "csrftoken": "t" * 32})
    session.headers["X-CSRFToken"] = "t" * 32
    return session


def upload(session, address, task, path, slug="timed"):
    """Through the submit page. Gives the submission's id."""
    with path.open("rb") as file:
        url = f"{address}/c/{slug}/submit/{task}/test/"
        reply = session.post(url, files={"file": file}, allow_redirects=False)
    assert reply.status_code == 302, reply.text
    return int(reply.headers["Location"].rstrip("/").rpartition("/")[2])


def model_code(returns, before="pass"):
    return (
        "import os, time, numpy as np\nclass model:\n    def load(self, folder): pass\n"
        f"    def predict(self, image, *rest):\n        {before}\n        return {returns}\n"
    ).encode()


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(f"\nLoad average: {os.getloadavg()[0]:.2f} on {os.cpu_count()} cores.")
