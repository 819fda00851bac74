"""Whatever happens to workers, messages, the engine or the disk, a run ends, and only once."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import docker
import pytest
from django.core.files.storage import default_storage

from snellen_platform.submissions import actions
from snellen_platform.submissions.models import Run
from snellen_platform.work import blobs, machine
from snellen_platform.work.leases import MAX_ATTEMPTS
from snellen_platform.work.queues import Queue, celery, wake

from tests.conftest import missing
from tests.lifecycle.conftest import LEASE
from tests.platform.site import until


def test_a_worker_killed_while_a_run_waits_or_runs_costs_nothing(crew):
    first = crew.start("containers", "scoring")
    running, waiting = crew.submit(0.15), crew.submit()
    assert crew.holder(running) is first
    first.kill()
    killed = time.monotonic()
    crew.until(running.parts.filter(lease=None).exists)
    assert time.monotonic() - killed < 2 * LEASE
    crew.start("containers")
    crew.assert_scored_once(running)
    crew.assert_scored_once(waiting)
    crew.assert_tidy()


def test_a_worker_killed_while_scoring_costs_nothing(crew):
    crew.start("containers")
    run = crew.submit()
    crew.until(Run.objects.filter(state="scoring").exists)
    # A pipe in place of a file that scoring reads holds the worker still.
    path = Path(default_storage.path(blobs.name_of(run.truth.cases)))
    content = path.read_bytes()
    path.unlink()
    os.mkfifo(path)
    try:
        scorer = crew.start("scoring")
        crew.until(Run.objects.filter(lease__isnull=False).exists)
        scorer.kill()
    finally:
        path.unlink()
        path.write_bytes(content)
    crew.start("scoring")
    crew.assert_scored_once(run)
    assert Run.objects.get().attempts == 2


def test_dropped_and_doubled_messages_are_harmless(crew, monkeypatch):
    crew.start("containers", "containers", "scoring", "scoring")
    with monkeypatch.context() as patch:
        patch.setattr(celery, "send_task", lambda *arguments, **options: None)
        time.sleep(1)  # The workers' own first messages.
        dropped = crew.submit()
        time.sleep(1)
        assert Run.objects.get().state == "waiting"
    crew.assert_scored_once(dropped)
    doubled = crew.submit()
    for queue in [Queue.CONTAINERS, Queue.SCORING] * 20:
        wake(queue)
    crew.assert_scored_once(doubled)
    assert doubled.parts.get().attempts == 1


def test_workers_wake_each_other_through_a_backlog_with_no_sweep(crew):
    runs = [crew.submit() for _ in range(3)]
    crew.start("containers", "scoring")
    until(lambda: Run.objects.filter(state="finished").count() == len(runs))


def test_a_worker_that_lost_its_lease_writes_nothing(crew):
    stalled = crew.start("containers", "scoring")
    run = crew.submit(0.1)
    crew.holder(run).send_signal(signal.SIGSTOP)
    heir = crew.start("containers")
    crew.assert_scored_once(run)
    before = list(run.parts.values())
    stalled.send_signal(signal.SIGCONT)
    heir.kill()
    # It has woken, given up the old run and taken the next.
    crew.assert_scored_once(crew.submit())
    assert list(run.parts.values()) == before
    crew.assert_tidy()


def test_a_run_that_keeps_killing_workers_is_given_up_at_no_cost(crew):
    crew.start(*["containers"] * (MAX_ATTEMPTS + 1), "scoring")
    run = crew.submit(60)
    for attempt in range(1, MAX_ATTEMPTS + 1):
        part = crew.until(run.parts.filter(attempts=attempt).first)
        crew.processes[part.worker].kill()
    run = crew.ended(run)
    assert (run.state, run.reason, run.submission.charge) == ("failed", "platform", "free")
    crew.assert_scored_once(crew.submit())
    crew.assert_tidy()


def test_a_failed_or_cancelled_run_makes_way_for_the_next(crew):
    crew.world.challenge.tasks.update(limits_json={"seconds": 600, "memory_mb": 128})
    crew.start("containers", "scoring")
    cancelled = crew.submit(60)
    crew.until(machine.connect().leftovers)
    actions.act(crew.world.viewer(crew.world.member), cancelled.submission, "cancel")
    hog = crew.submit("len(b'x' * (1 << 30))")
    assert (crew.ended(cancelled).state, crew.ended(hog).reason) == ("cancelled", "memory")
    crew.assert_scored_once(crew.submit())
    crew.assert_tidy()


@pytest.fixture
def own_engine():
    """Gives its address, and a function that restarts it."""
    dockerd = shutil.which("dockerd", path=os.environ["PATH"] + ":/usr/sbin")
    if os.geteuid() or not dockerd:
        pytest.skip("Restarting an engine takes root and dockerd.")
    folder = Path(tempfile.mkdtemp(prefix="snellen-engine.", dir="/var/tmp"))
    address, running = f"unix://{folder}/docker.sock", []
    (folder / "daemon.json").write_text("{}")
    places = {
        "config-file": "daemon.json",
        "data-root": "data",
        "exec-root": "exec",
        "pidfile": "pid",
    }
    command = [
        *(dockerd, f"--host={address}", "--bridge=none"),
        *(f"--{flag}={folder / name}" for flag, name in places.items()),
        *(f"--{flag}=false" for flag in ("iptables", "ip6tables", "ip-forward", "ip-masq")),
    ]

    def answers():
        with suppress(docker.errors.DockerException):
            return docker.APIClient(address, version="auto")

    def stop():
        for process in running:
            process.terminate()
            process.wait(60)

    def restart():
        stop()
        running[:] = [subprocess.Popen(command, stderr=subprocess.DEVNULL)]
        until(answers)

    restart()
    yield address, restart
    stop()
    subprocess.run(["umount", folder / "exec/netns/default"], capture_output=True)
    shutil.rmtree(folder)


def test_restarting_the_engine_is_not_blamed_on_the_model(own_engine, crew):
    address, restart = own_engine
    crew.start("containers", "scoring", DOCKER_HOST=address)
    run = crew.submit(0.15)
    crew.holder(run)
    restart()
    crew.assert_scored_once(run)
    assert run.parts.get().attempts == 2
    crew.until(lambda: not docker.APIClient(address, version="auto").containers(all=True))


@contextmanager
def full_disk(folder):
    """The folder, with what it holds, on a disk that has no room left."""
    if os.geteuid():
        pytest.skip("Mounting a small disk takes root.")
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "full", folder]).returncode:
            missing("A tmpfs cannot be mounted here.")
        try:
            shutil.copytree(copy, folder, dirs_exist_ok=True)
            with suppress(OSError):
                (folder / ".filler").write_bytes(bytes(64 << 20))
            yield
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("place", ["scratch", "incoming"])
def test_a_full_disk_is_the_platforms_fault_and_passes(crew, settings, place):
    run = crew.submit()
    with full_disk(settings.SNELLEN_HOME / place):
        crew.start("containers", "scoring")
        run = crew.ended(run)
    assert (run.state, run.reason, run.submission.charge) == ("failed", "platform", "free")
    crew.assert_scored_once(crew.submit())
    crew.assert_tidy()
