"""Mixed submissions to two workers that are killed at random, against the same in calm."""

import argparse
import os
import random
import signal
import sys
import time
from collections import Counter
from contextlib import suppress

import harness

RETURNS = {
    "classification": "(int(image.sum()) + {n}) % 5",
    "regression": "image.mean() / -{n}.5",
    "segmentation": "255 * (image[:, :, 2] > 100 + {n} % 60)",
}
FAULTS = ("1 / 0", "os._exit(0)", "return 'x'", "import absent")


def make_uploads(folder, count, photos):
    from snellen_platform.demo.packing import write_bundle, write_python_image

    rng, uploads = random.Random(0), []
    for n in range(count):
        task, path = rng.choice(list(RETURNS)), folder / f"upload-{n}"
        form = rng.choices(["bundle", "faulty", "image", "file"], [60, 12, 8, 20])[0]
        before = f"{rng.choice(FAULTS) if form == 'faulty' else 'time.sleep(0.01)'}  # {n}"
        files = {"model.py": harness.model_code(RETURNS[task].format(n=n), before)}
        if form == "file":
            task = "classification"
            path.write_text(
                "image,grade\n" + "".join(f"{p.name},{rng.randrange(5)}\n" for p in photos)
            )
        else:
            (write_python_image if form == "image" else write_bundle)(path, files)
        uploads.append((task, path))
    return uploads


def play(address, challenge, uploads, *, kill_every):
    from snellen_platform.submissions.models import Run
    from snellen_platform.work.models import Worker

    teams = [harness.new_team(challenge, f"{challenge.slug}-{n}") for n in range(8)]
    sessions = [harness.signed_in(team.user) for team in teams]
    ids = [
        harness.upload(sessions[n % 8], address, task, path, challenge.slug)
        for n, (task, path) in enumerate(uploads)
    ]
    runs, rng, kills = Run.objects.filter(submission__in=ids), random.Random(1), 0
    deadline = time.monotonic() + 1800
    while runs.filter(state__in=Run.ACTIVE).exists() and time.monotonic() < deadline:
        time.sleep(rng.expovariate(1 / kill_every) if kill_every else 0.5)
        # This installation's own workers, which its supervisor starts again.
        names = list(Worker.objects.alive().exclude(queue="chores").values_list("name", flat=True))
        if kill_every and names:
            with suppress(ProcessLookupError):
                os.kill(int(rng.choice(names).rpartition(":")[2]), signal.SIGKILL)
                kills += 1
    return list(runs.order_by("submission")), kills


def outcome(run):
    return run.state, run.reason, run.entry and run.entry.score.metrics


def main(count, kill_every):
    os.environ["SNELLEN_LEASE_SECONDS"] = "10"
    with harness.installation() as folder:
        from snellen_platform.leaderboards.models import Score
        from snellen_platform.work import machine

        photos = harness.write_photos(folder / "photos", 24, 64)
        uploads = make_uploads(folder, count, photos)
        played = {}
        with harness.served(workers=2) as address:
            for slug, every in (("calm", 0), ("stormy", kill_every)):
                harness.write_challenge(folder, photos, masks=12, access="images", slug=slug)
                played[slug], kills = play(address, harness.load(folder), uploads, kill_every=every)
            time.sleep(3)
            left = [thing for thing in machine.connect().leftovers() if thing[1] != "image"]
            left += list(machine.scratch_root().glob("*"))
        left += machine.connect().leftovers()
        pairs = list(zip(played["calm"], played["stormy"], strict=True))
        faults = {
            "not ended": sum(run.active for pair in pairs for run in pair),
            "scored twice": Score.objects.count() - sum(bool(r.entry) for p in pairs for r in p),
            "unlike the calm run": sum(outcome(calm) != outcome(stormy) for calm, stormy in pairs),
            "containers, volumes, images and scratch folders left": len(left),
        }
        states = Counter(run.reason or run.state for run in played["stormy"])
        retried = sum(
            run.attempts > 1 or run.parts.filter(attempts__gt=1).exists() for _, run in pairs
        )
        facts = {"submissions": count, "workers killed": kills, "runs tried again": retried}
        harness.print_table(["", "count"], (facts | states | faults).items())
        sys.exit(any(faults.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--kill-every", type=float, default=2, help="seconds, on average")
    main(**vars(parser.parse_args()))
