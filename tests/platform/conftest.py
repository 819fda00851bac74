import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest
from django.core.cache import cache
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from snellen_evaluator.challenge.locate import locate
from snellen_platform.accounts.models import User
from snellen_platform.challenges.access import viewer_of
from snellen_platform.challenges.importing import import_challenge
from snellen_platform.challenges.models import Challenge
from snellen_platform.submissions import finals, running, scoring
from snellen_platform.submissions.admission import admit
from snellen_platform.teams.joining import found_team
from snellen_platform.work import chores

from tests import tiny
from tests.platform.delivering import EMPTY, send
from tests.platform.site import Site


@dataclass
class World:
    """The tiny challenge and its cast. `member` is in team Ours, and `rival` in team Theirs."""

    challenge: Challenge
    folder: Path
    organiser: User
    member: User
    rival: User
    stranger: User

    def viewer(self, user):
        return viewer_of(user, self.challenge.slug)

    def round(self, task="grading", phase=None):
        return self.viewer(self.organiser).round(task, phase or self.challenge.phases.first().slug)

    def client(self, user=None):
        client = Client()
        if user:
            client.force_login(user)
        return client

    def path(self, name):
        folder = self.folder / uuid.uuid4().hex
        folder.mkdir()
        return folder / name

    def submit(self, user, path, task="grading", phase=None, name=""):
        copy = Path(shutil.copy(path, self.path(path.name)))
        round = self.round(task, phase)
        return admit(self.viewer(user), round, copy, file_name=path.name, name=name)

    def submit_grades(self, user, wrong=0, name=""):
        """A prediction file for the validation phase, scored."""
        submission = self.submit(user, tiny.grades_file(self.path("p.csv"), wrong=wrong), name=name)
        self.work()
        submission.refresh_from_db()
        return submission

    def work(self, engine=None):
        """Do what the workers would, in this process. Models wait unless there is an engine."""
        while True:
            if lease := scoring.claim():
                scoring.do(lease)
            elif lease := chores.claim():
                chores.do(lease)
            elif engine and (lease := running.claim(has_gpu=False)):
                running.do(lease, engine)
            else:
                return

    def pass_deadline(self):
        self.challenge.phases.filter(slug="validation").update(closes=timezone.now())
        finals.freeze_due()


@pytest.fixture(autouse=True)
def _no_rate_limits_left_over():
    cache.clear()


@pytest.fixture
def make_world(db, tmp_path):
    def make(extra="", cases=tiny.CASES):
        folder = tiny.write_challenge(tmp_path / "challenge", extra, cases)
        challenge = import_challenge(locate(folder, tmp_path))
        names = ("organiser", "member", "rival", "stranger")
        cast = [User.objects.create_user(name, f"{name}@example.org") for name in names]
        world = World(challenge, folder, *cast)
        challenge.memberships.create(user=world.organiser, role="organiser")
        found_team(world.viewer(world.member), "Ours", accepts_terms=True)
        found_team(world.viewer(world.rival), "Theirs", accepts_terms=True)
        return world

    return make


@pytest.fixture
def world(make_world):
    """With a validation phase on public images, and a test phase for finals."""
    return make_world()


@pytest.fixture
def hidden_world(make_world):
    """With one phase, which runs uploads on the hidden set."""
    return make_world(tiny.HIDDEN_PHASE)


@pytest.fixture
def serve(transactional_db, tmp_path):
    """Starts gunicorn and real workers: `serve(*arguments, **environment)`."""
    started = []

    def start(*arguments, **extra):
        started.append(Site(tmp_path / f"serve-{len(started)}.log", *arguments, **extra))
        return started[-1]

    yield start
    for site in started:
        site.stop()
        print(site.log.read_text())


@pytest.fixture
def root(db):
    client = Client()
    client.force_login(User.objects.create_superuser("root"))
    return client


@pytest.fixture
def folder(tmp_path):
    return tiny.write_challenge(tmp_path / "challenge")


@pytest.fixture
def empty(root, tmp_path):
    (spec := tmp_path / "mine.yaml").write_text(EMPTY)
    send(root, reverse("create"), spec=spec)
