"""Pages and the API on a small challenge and on a large one, and then under load on loopback."""

import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import harness
import numpy as np
import requests

SIZES = {"small": (50, 100), "large": (500, 10_000)}
VIEWERS, UPLOADS, VIEWS_EACH = 100, 20, 10
PATHS = {
    "leaderboard page": "/c/{}/leaderboards/classification/test/",
    "leaderboard API": "/api/challenges/{}/tasks/classification/phases/test/leaderboard",
    "challenge page": "/c/{}/",
}


def fill(challenge, teams, submissions):
    """Finished submissions, written straight to the database. They share 100 real scores."""
    from django.db import transaction
    from django.utils import timezone

    from snellen_platform.challenges import versions
    from snellen_platform.challenges.models import Round, Team
    from snellen_platform.leaderboards import scoring
    from snellen_platform.leaderboards.models import Entry, Score
    from snellen_platform.leaderboards.standings import refresh
    from snellen_platform.submissions.models import Run, Submission

    round = Round.objects.get(task__challenge=challenge, task__slug="classification")
    rules, version, rng = round.task.rules, round.dataset.truth, np.random.default_rng(3)
    truth, pool = versions.read_truth(rules, version), []
    for skill in np.linspace(0.5, 0.9, 100):
        guesses = rng.integers(5, size=len(truth.cases))
        grades = np.where(rng.random(len(guesses)) < skill, truth.answers.labels, guesses)
        entry = Entry(round=round)
        pool.append(
            (entry, scoring.prepare(entry, version, rules.from_arrays(grades, truth.cases)))
        )
    with transaction.atomic():
        made = Team.objects.bulk_create(
            Team(challenge=challenge, name=f"Team {n}", state="approved") for n in range(teams)
        )
        for n in range(submissions):
            model, score = pool[rng.integers(len(pool))]
            shared = {"round": round, "team": made[n % teams], "name": f"model {n}"}
            entry = Entry.objects.create(
                **shared,
                predictions=model.predictions,
                answered=version,
                submitted_at=timezone.now(),
            )
            score.pk, score.entry = None, entry
            score.save(force_insert=True)
            Entry.objects.filter(pk=entry.pk).update(score=score.pk)
            upload = Submission.objects.create(
                **shared, form="predictions", file=entry.predictions, size=1
            )
            run = upload.runs.create(
                round=round, truth=version, state=Run.State.FINISHED, entry=entry
            )
            Submission.objects.filter(pk=upload.pk).update(run=run)
    assert Score.objects.filter(entry__round=round).count() == submissions
    refresh(round)
    started = time.perf_counter()
    refresh(round)
    return time.perf_counter() - started


def queries(path):
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as captured:
        assert Client(headers={"host": "localhost"}).get(path).status_code == 200
    return len(captured)


def under_load(address, challenge, folder, photos):
    from snellen_platform.submissions.models import Run

    rng, together = np.random.default_rng(4), Barrier(VIEWERS + UPLOADS)
    teams = [harness.new_team(challenge, f"late-{n}") for n in range(UPLOADS)]
    sessions = [harness.signed_in(team.user) for team in teams]
    for n in range(UPLOADS):
        rows = "".join(f"{path.name},{rng.integers(5)}\n" for path in photos)
        (folder / f"{n}.csv").write_text("image,grade\n" + rows)

    def view(number):
        url = address + list(PATHS.values())[number % 2].format(challenge.slug)
        together.wait()
        return [requests.get(url, timeout=120) for _ in range(VIEWS_EACH)]

    def send(n):
        together.wait()
        return harness.upload(
            sessions[n], address, "classification", folder / f"{n}.csv", challenge.slug
        )

    with ThreadPoolExecutor(VIEWERS + UPLOADS) as pool:
        views, sent = pool.map(view, range(VIEWERS)), pool.map(send, range(UPLOADS))
        replies, runs = (
            [r for own in views for r in own],
            Run.objects.filter(submission__in=list(sent)),
        )
    harness.until(lambda: not runs.filter(state__in=Run.ACTIVE).exists())
    codes = Counter(reply.status_code for reply in replies)
    states = Counter(runs.values_list("state", flat=True))
    slowest = max(reply.elapsed.total_seconds() for reply in replies)
    print(f"Under load: views {dict(codes)}, the slowest {slowest:.1f} s; uploads {dict(states)}.")
    return codes == {200: VIEWERS * VIEWS_EACH} and states == {"finished": UPLOADS}


def main():
    with harness.installation() as folder:
        photos = harness.write_photos(folder / "photos", 915, 16)
        challenges, ranking = {}, []
        for slug, size in SIZES.items():
            challenges[slug] = harness.load(
                harness.write_challenge(folder, photos, access="images", slug=slug)
            )
            ranking.append(fill(challenges[slug], *size))
        rows = []
        with harness.served() as address:
            session = requests.Session()
            for name, path in PATHS.items():
                times = {slug: [] for slug in SIZES}
                for _ in range(60):
                    for slug in SIZES:
                        started = time.perf_counter()
                        session.get(address + path.format(slug)).raise_for_status()
                        times[slug].append(time.perf_counter() - started)
                small, large = map(statistics.median, times.values())
                counts = " and ".join(str(queries(path.format(slug))) for slug in SIZES)
                rows.append(
                    [
                        name,
                        f"{small * 1e3:.1f} ms",
                        f"{large * 1e3:.1f} ms",
                        f"{large / small:.2f}x",
                        counts,
                    ]
                )
            ratio = f"{ranking[1] / ranking[0]:.2f}x"
            rows.append(
                ["ranking after a new score", *(f"{s * 1e3:.1f} ms" for s in ranking), ratio, ""]
            )
            sizes = (f"{teams} teams, {uploads:,} submissions" for teams, uploads in SIZES.values())
            harness.print_table(["", *sizes, "ratio", "queries"], rows)
            sys.exit(not under_load(address, challenges["large"], folder, photos))


if __name__ == "__main__":
    main()
