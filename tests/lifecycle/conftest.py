import signal
import subprocess
import sys
import time

import pytest

from snellen_platform import sweep
from snellen_platform.leaderboards.models import Score
from snellen_platform.submissions.models import Run
from snellen_platform.work import machine
from snellen_platform.work.leases import worker_name
from snellen_platform.work.models import Worker

from tests import tiny
from tests.platform.conftest import hidden_world, make_world  # noqa: F401
from tests.platform.site import environment, until

LEASE = 4


class Crew:
    """Real worker processes with no supervisor, so that only leases can notice a death."""

    def __init__(self, world):
        self.world, self.processes, self._swept = world, {}, 0

    def start(self, *queues, **extra):
        command = [sys.executable, "-m", "snellen_platform", "worker", "--no-gpu", "--queue"]
        env = environment(SNELLEN_LEASE_SECONDS=str(LEASE), SNELLEN_SUPERVISOR="tests", **extra)
        started = [subprocess.Popen([*command, queue], env=env) for queue in queues]
        names = {worker_name(process.pid): process for process in started}
        self.processes |= names
        until(lambda: Worker.objects.filter(name__in=names).count() == len(names))
        return started[0]

    def submit(self, pause=0.0, user=None):
        before = f"time.sleep({pause})  # {time.monotonic()}"
        path = tiny.bundle(self.world.path("m.zip"), tiny.PERFECT["grading"], before=before)
        return self.world.submit(user or self.world.member, path).run

    def until(self, condition):
        """Sweeping meanwhile, as `snellen serve` would."""

        def swept():
            if time.monotonic() - self._swept > 0.3:
                self._swept = time.monotonic()
                sweep.sweep()
            return condition()

        return until(swept, 90)

    def holder(self, run):
        """The process that has begun to answer this run."""
        busy = run.parts.filter(lease__isnull=False, done__gt=0)
        return self.processes[self.until(busy.first).worker]

    def ended(self, run):
        return self.until(Run.objects.filter(pk=run.pk).exclude(state__in=Run.ACTIVE).first)

    def assert_scored_once(self, run):
        run = self.ended(run)
        assert run.state == "finished"
        assert [score.value for score in Score.objects.filter(entry__run=run)] == [1]
        assert Score.objects.filter(entry__run=None).count() == 0
        states = list(run.events.values_list("state", flat=True))
        assert states == ["waiting", "running", "scoring", "finished"]

    def assert_tidy(self):
        engine = machine.connect()
        self.until(lambda: not engine.leftovers() and not any(machine.scratch_root().glob("*")))


@pytest.fixture
def crew(engine, transactional_db, hidden_world, settings):  # noqa: F811
    settings.SNELLEN_LEASE_SECONDS = LEASE
    yield (crew := Crew(hidden_world))
    for process in crew.processes.values():
        process.send_signal(signal.SIGKILL)
        process.wait()
    connected = machine.connect()
    connected.clear(connected.leftovers(), ())
