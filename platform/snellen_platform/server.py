"""Keeps gunicorn and the workers running, and sweeps between times."""

import http.client
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field

from django.db import Error as DatabaseError
from django.db import connection
from docker.errors import DockerException

from snellen_evaluator.errors import InputError
from snellen_evaluator.sandbox.engine import EngineUnavailable
from snellen_platform import sweep
from snellen_platform.operations import agreement, probes
from snellen_platform.work import machine
from snellen_platform.work.leases import worker_name
from snellen_platform.work.models import lease_period

logger = logging.getLogger(__name__)
GRACE_SECONDS = 5
# A child is told to stop if its supervisor is killed, where the system can do that.
_TIED = ["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else []


@dataclass
class Child:
    name: str
    arguments: list[str]
    files: tuple[int, ...] = ()
    process: "subprocess.Popen[bytes]" = field(init=False)

    def start(self) -> None:
        # In a session of its own, so that Ctrl-C reaches only the supervisor.
        self.process = subprocess.Popen(
            [*_TIED, sys.executable, "-P", "-m", *self.arguments],
            stdin=subprocess.DEVNULL,
            # Logs go to stderr. This is only Celery announcing that it stops.
            stdout=subprocess.DEVNULL,
            pass_fds=self.files,
            start_new_session=True,
            env=os.environ | {"SNELLEN_SUPERVISOR": str(os.getpid())},
        )

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def listen(host: str, port: int) -> socket.socket:
    """Bound here, so that a restart of gunicorn refuses no visitor."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(f"Cannot listen on {host}:{port}: {cause}. Try another --port.") from None


def answers(listener: socket.socket) -> bool:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    with suppress(OSError), closing(http.client.HTTPConnection(host, port, timeout=1)) as site:
        site.request("GET", probes.HEALTH)
        return site.getresponse().status == 200
    return False


def children(listener: socket.socket, *, workers: int | None) -> list[Child]:
    """With None for `workers`, the site alone."""
    web = [
        *("gunicorn", "snellen_platform.wsgi", f"--bind=fd://{listener.fileno()}"),
        *(f"--workers={min(8, os.cpu_count() or 1)}", "--threads=8", "--preload"),
        *("--log-level=warning", "--no-control-socket", f"--graceful-timeout={GRACE_SECONDS - 3}"),
    ]
    site = Child("gunicorn", web, (listener.fileno(),))
    if workers is None:
        return [site]
    worker = ["snellen_platform", "worker"]
    runners = [["--gpu", gpu] for gpu in machine.gpus()] or [["--no-gpu"]] * workers
    return [
        site,
        Child("The scoring worker", [*worker, "--queue", "scoring"]),
        Child("The chores worker", [*worker, "--queue", "chores"]),
        *(Child("A container worker", worker + flags) for flags in runners if workers),
    ]


@contextmanager
def supervised(family: list[Child]) -> Iterator[None]:
    ended = threading.Event()
    watcher = threading.Thread(target=_supervise, args=(family, ended))
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _supervise(family: list[Child], ended: threading.Event) -> None:
    for child in family:
        child.start()
    while not ended.wait(min(2, lease_period().total_seconds() / 12)):
        try:
            for child in family:
                if (code := child.process.poll()) is not None:
                    logger.error("%s ended with code %d. Starting it again.", child.name, code)
                    gone = worker_name(child.process.pid)
                    child.kill()
                    child.start()
                    sweep.forget(gone, blameless=False)
            sweep.sweep()
            agreement.announce()
        except DatabaseError as error:
            logger.warning("The database does not answer: %s", error)
            connection.close()
        except Exception:
            logger.exception("The sweep failed")
    _stop(family)
    connection.close()


def _stop(family: list[Child]) -> None:
    """A run that outlasts the grace is put back in the queue, at no cost to it."""
    for child in family:
        child.process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for child in family:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0, deadline - time.monotonic()))
        child.kill()
    with suppress(DatabaseError, EngineUnavailable, DockerException, OSError):
        agreement.withdraw()
        for child in family:
            sweep.forget(worker_name(child.process.pid), blameless=True)
        sweep.clear_leftovers(machine.connect(), cached_images=True)
