"""Steps that run inside an installation: python -m tests.services.scenes NAME [ARGUMENT]..."""

# ruff: noqa: E402
import hashlib
import json
import sys
import time

from snellen_platform import home

home.start()

from django.apps import apps

from snellen_evaluator.challenge.locate import locate
from snellen_platform.accounts.models import User
from snellen_platform.challenges import versions
from snellen_platform.challenges.access import viewer_of
from snellen_platform.challenges.importing import import_challenge
from snellen_platform.challenges.models import TruthVersion
from snellen_platform.ensembles import results as ensembles
from snellen_platform.ensembles.models import Ensemble
from snellen_platform.leaderboards.models import Entry, Standing
from snellen_platform.leaderboards.scoring import answers_of, assess, stats_of
from snellen_platform.readers import results as readers
from snellen_platform.readers.models import Read, Study
from snellen_platform.submissions import scoring
from snellen_platform.submissions.admission import admit
from snellen_platform.submissions.models import Run
from snellen_platform.teams.joining import found_team
from snellen_platform.work import blobs

from tests import tiny


def _team(name):
    user, new = User.objects.get_or_create(username=name)
    if new:
        found_team(viewer_of(user, "tiny"), name, accepts_terms=True)
    return viewer_of(user, "tiny")


def _submit(team, write, name):
    viewer = _team(team)
    with blobs.scratch() as folder:
        path, started = write(folder / name), time.monotonic()
        admit(viewer, viewer.round("grading", "validation"), path, file_name=name)
    return time.monotonic() - started


def begin():
    with blobs.scratch() as folder:
        import_challenge(locate(tiny.write_challenge(folder / "tiny"), folder))


def submit_models(seconds, *teams):
    """Perfect ones, each of which takes so long."""
    code = {"load": f"time.sleep({seconds})"}
    for team in teams:
        _submit(team, lambda path: tiny.bundle(path, tiny.PERFECT["grading"], **code), "m.zip")


def submit_bundle(team, *imports):
    code = {"load": f"import {', '.join(imports)}"}
    _submit(team, lambda path: tiny.bundle(path, tiny.PERFECT["grading"], **code), "m.zip")


def submit_image(team):
    _submit(team, lambda path: tiny.image(path, tiny.PERFECT["grading"]), "m.tar")


def submit_grades(team, wrong=0):
    """How long that took."""
    return _submit(team, lambda path: tiny.grades_file(path, wrong=int(wrong)), "p.csv")


def score_grades(*teams):
    for wrong, team in enumerate(teams):
        submit_grades(team, wrong)
        scoring.do(scoring.claim())


def keep_scoring(until_exists):
    """As a busy site does, for two minutes at most."""
    deadline, number = time.monotonic() + 120, 0
    while not (home.home() / until_exists).exists() and time.monotonic() < deadline:
        score_grades(f"busy-{number}")
        number += 1
        (home.home() / "busy").touch()
    return number


def outcomes():
    return [
        {"state": run.state, "reason": run.reason, "charge": run.submission.charge}
        | {"scores": run.entry and [score.value for score in run.entry.scores.all()]}
        | {"entries": run.submission.team.entries.count()}
        for run in Run.objects.all()
    ]


def runtimes():
    return [part.runtime for run in Run.objects.all() for part in run.parts.all()]


def leaderboards():
    boards = {}
    for row in Standing.objects.order_by("round", "position"):
        places = [row.rank, row.rank_low, row.rank_high, row.first]
        boards.setdefault(str(row.round), []).append(
            [str(row.entry), *places, row.entry.score.metrics]
        )
    return boards


def reopened():
    """Every stored answer is read, and must score as it once did."""
    import pytest  # Here, since the other scenes also run in the server's image, which lacks it.

    for entry in Entry.objects.all():
        version, stored = entry.score.truth, entry.score.metrics["score"]
        again = assess(entry.round.task, version, answers_of(entry, version))
        assert again.metrics["score"] == pytest.approx(stored), entry
        assert stats_of(entry.score).keys() == stats_of(again).keys()
    for version in TruthVersion.objects.all():
        with versions.open_photos(version.images) as photos:
            assert all(photos.pixels(i).size for i in versions.photo_index(version.images))
    assert all(ensembles.current(each).members for each in Ensemble.objects.all())
    assert all(readers.panel_of(study.round) for study in Study.objects.all())
    counts = {"entries": Entry.objects.count(), "reads": Read.objects.count()}
    return counts | {"leaderboards": leaderboards()}


def contents():
    """Every value of the challenges' rows, and the hash of what each stored file holds."""
    labels = ("accounts", "challenges", "leaderboards", "submissions")
    rows = {
        model._meta.label: list(model.objects.order_by("pk").values())
        for label in labels
        for model in apps.get_app_config(label).get_models()
    }
    files = {d: hashlib.sha256(blobs.open_blob(d).read()).hexdigest() for d in blobs.named()}
    return {"rows": rows, "files": files}


def _plain(value):
    return bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:]), default=_plain))
