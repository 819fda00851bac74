import secrets
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from snellen_evaluator.challenge.locate import locate
from snellen_evaluator.challenge.survey import survey
from snellen_evaluator.sandbox.cache import Cache
from snellen_evaluator.sandbox.forms import form_of
from snellen_evaluator.sandbox.job import Job, questions
from snellen_evaluator.sandbox.limits import Limits
from snellen_evaluator.sandbox.local import local_photos
from snellen_evaluator.sandbox.reasons import RunFailed
from snellen_evaluator.sandbox.run import run_model
from snellen_platform.demo.packing import tar, write_image

from tests import tiny
from tests.conftest import missing

# Answers 0 for every case, as a shell script.
ANSWER_ZERO = """
echo image,prediction > /output/predictions.csv
for f in /input/images/*; do echo "${f##*/},0" >> /output/predictions.csv; done
"""


class Sandbox:
    """Runs models on the tiny challenge's hidden set, in real containers."""

    def __init__(self, engine, folder):
        self.engine, self.folder = engine, folder
        self.data = tiny.write_challenge(folder / "data")
        self.spec = locate(self.data, folder)
        self.cache = Cache(folder / "cache", 1 << 30)

    def truth(self, task="grading"):
        described = self.spec.tasks[task]
        return survey(task, "test", described.rules, described.datasets["test"])

    def job(self, task="grading", **limits):
        found, described = self.truth(task), self.spec.tasks[task]
        photos, name = local_photos(found.files), secrets.token_hex(16)
        return Job(
            name=name,
            engine=self.engine,
            cache=self.cache,
            scratch=self.folder / name,
            rules=described.rules,
            limits=Limits(**{"seconds": 120} | limits),
            photos=photos,
            questions=questions(found.truth, described.patient_fields, photos),
            private=[self.folder],
        )

    def run(self, path, task="grading", *, job=None, **limits):
        with run_model(job or self.job(task, **limits), form_of(path), path) as outcome:
            return outcome

    def failure(self, path, task="grading", **options):
        with pytest.raises(RunFailed) as raised:
            self.run(path, task, **options)
        return raised.value

    def is_perfect(self, path, task="grading", **changes):
        job, truth = replace(self.job(task), **changes), self.truth(task).truth
        answers = job.rules.gather([(job.cases, self.run(path, job=job).answers)], truth.cases)
        stats = job.rules.tally(truth, answers)
        return not job.rules.mistakes(stats).error.any()

    def bundle(self, returns="0", **code):
        return tiny.bundle(self.folder / f"{secrets.token_hex(4)}.zip", returns, **code)

    def shell(self, script, layers=(), **settings):
        """An image of BusyBox alone."""
        if not (busybox := shutil.which("busybox")):
            missing("There is no static BusyBox. scripts/test installs it.")
        base = tar({"bin/sh": Path(busybox).read_bytes()})
        path = self.folder / f"{secrets.token_hex(4)}.tar"
        return write_image(path, [base, *layers], {"Cmd": ["/bin/sh", "-c", script]} | settings)


@pytest.fixture
def sandbox(engine, tmp_path):
    own = replace(engine, owner=secrets.token_hex(6))
    yield Sandbox(own, tmp_path)
    assert own.leftovers() == []
