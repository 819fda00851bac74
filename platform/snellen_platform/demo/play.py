"""Plays the challenge from the first upload to the published test results."""

import io
import secrets
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from snellen_evaluator.challenge.locate import locate
from snellen_evaluator.files.images import decode
from snellen_platform.accounts.models import User
from snellen_platform.challenges import versions
from snellen_platform.challenges.access import Viewer, viewer_of
from snellen_platform.challenges.importing import import_challenge, require_unused
from snellen_platform.challenges.models import Membership, Round
from snellen_platform.demo import packing
from snellen_platform.demo.data import write_challenge
from snellen_platform.demo.ensembles import add_ensembles
from snellen_platform.demo.fitting import FITTERS
from snellen_platform.demo.readers import add_simulated_readers
from snellen_platform.demo.team import model
from snellen_platform.organising import schedule
from snellen_platform.submissions import finals
from snellen_platform.submissions.admission import admit
from snellen_platform.submissions.models import Run
from snellen_platform.teams.joining import found_team
from snellen_platform.work import blobs

SLUG = "demo"
# Each team's skill at each task.
TEAMS = {
    "Aperture": {"classification": 3, "segmentation": 2, "regression": 2},
    "Brightfield": {"classification": 2, "segmentation": 3, "regression": 1},
    "Contrast": {"classification": 1, "segmentation": 1, "regression": 3},
    "Dioptre": {"classification": 0, "segmentation": 0, "regression": 0},
}
MODELS = ("colour only", "colour and texture", "most features", "all features")
IMAGE_TEAM, FILE_TEAM = "Brightfield", "Contrast"


class Demo:
    def __init__(self, folder: Path, *, administrator: bool) -> None:
        require_unused(SLUG)
        self.data, self.uploads = folder / "challenge", folder / "submissions"
        self.uploads.mkdir(parents=True, exist_ok=True)
        self.spec = locate(write_challenge(self.data), folder)
        self.challenge = import_challenge(self.spec)
        self.passwords: dict[str, str] = {}
        user = self._person("organiser", is_superuser=administrator)
        self.challenge.memberships.create(user=user, role=Membership.Role.ORGANISER)
        self.organiser = viewer_of(user, SLUG)

    def _person(self, name: str, *, is_superuser: bool = False) -> User:
        username, password = f"demo-{name.lower()}", secrets.token_urlsafe(9)
        self.passwords[username] = password
        return User.objects.create_user(username, password=password, is_superuser=is_superuser)

    def submit_all(self) -> None:
        for name, skills in TEAMS.items():
            user = self._person(name)
            found_team(viewer_of(user, SLUG), name, accepts_terms=True)
            viewer = viewer_of(user, SLUG)
            for task, skill in skills.items():
                round, weights = viewer.round(task, "validation"), io.BytesIO()
                fitted = FITTERS[task](self.data, skill)
                np.savez(weights, allow_pickle=False, **fitted)
                code = Path(model.__file__).read_bytes()
                files = {"model.py": code, "weights.npz": weights.getvalue()}
                stem = self.uploads / f"{name.lower()}-{task}"
                if name == IMAGE_TEAM:
                    path = packing.write_python_image(stem.with_suffix(".tar"), files)
                else:
                    path = packing.write_bundle(stem.with_suffix(".zip"), files)
                self.submit(viewer, round, path, MODELS[skill])
                if name == FILE_TEAM:
                    path = _predict(round, fitted, stem.with_name(f"{stem.name}-predictions"))
                    self.submit(viewer, round, path, f"{MODELS[skill]}, as a file")

    def submit_baselines(self) -> None:
        from snellen_baselines.training import tiny_bundle

        for slug, task in self.spec.tasks.items():
            path = self.uploads / f"baseline-{slug}.zip"
            tiny_bundle(task.rules, task.datasets["train"], path)
            round = self.organiser.round(slug, "validation")
            self.submit(self.organiser, round, path, "A tiny network, from scratch")

    def submit(self, viewer: Viewer, round: Round, path: Path, name: str) -> None:
        """The file stays, for a visitor to submit too."""
        with blobs.scratch() as scratch:
            (copy := scratch / path.name).write_bytes(path.read_bytes())
            admit(viewer, round, copy, file_name=path.name, name=name)

    def close_validation(self) -> None:
        schedule.close_now(self.organiser, self.challenge.phases.get(slug="validation"))
        finals.freeze_due()

    def add_ensembles_and_readers(self) -> None:
        """The readers are simulated. One more account lets a visitor read too."""
        self.challenge.memberships.create(user=self._person("reader"), role=Membership.Role.READER)
        for round in self.organiser.rounds().filter(phase__slug="test"):
            add_ensembles(self.organiser, round)
            add_simulated_readers(self.organiser, round)

    def publish(self) -> None:
        schedule.publish(self.organiser, self.challenge.phases.get(slug="test"))

    def wait(self, stopped: Callable[[], bool], *states: str) -> list[Run]:
        """Until no run is in these states. Gives the runs that failed."""
        runs = Run.objects.filter(round__task__challenge=self.challenge)
        while runs.filter(state__in=states).exists():
            if stopped():
                raise KeyboardInterrupt
            time.sleep(0.1)
        return list(runs.filter(state=Run.State.FAILED))


def _predict(round: Round, weights: dict[str, model.Array], stem: Path) -> Path:
    """What a team does at home with a phase's public images."""
    version, rules, predictor = round.dataset.truth, round.task.rules, model.model()
    assert version
    predictor.weights, cases = weights, versions.cases_of(version.cases).cases
    with versions.open_photos(version.images) as photos:
        returns = (
            np.asarray(
                predictor.predict(decode(photos.read(c.image)), *filter(None, [c.lesion]), {})
            )
            for c in cases
        )
        rules.write(rules.from_returns(returns, cases), cases, stem.with_suffix(rules.suffix))
    return stem.with_suffix(rules.suffix)
