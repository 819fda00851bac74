"""A worker process: a Celery consumer of one queue, which does one piece of work per message."""

import logging
import sys
import threading
import warnings
from contextlib import suppress
from functools import partial
from typing import Any

from celery.exceptions import SecurityWarning
from celery.worker import state as celery_state
from django.db import Error as DatabaseError
from django.db import close_old_connections, connection
from django.db.models.functions import Now
from docker.errors import DockerException

from snellen_evaluator.sandbox.engine import Engine, EngineUnavailable
from snellen_platform import sweep
from snellen_platform.ensembles import searching
from snellen_platform.submissions import running, scoring
from snellen_platform.submissions.models import Run
from snellen_platform.work import chores, machine
from snellen_platform.work.leases import Lease, worker_name
from snellen_platform.work.models import Worker, lease_period
from snellen_platform.work.queues import WAKE, Queue, celery, wake

logger = logging.getLogger(__name__)


class Consumer:
    def __init__(self, queue: Queue, gpu: str | None) -> None:
        self.queue, self.gpu = queue, gpu
        self.engine: Engine | None = None
        self.problem = ""
        self.busy = False

    def work(self) -> None:
        close_old_connections()
        lease, do = self._claim()
        if lease is None:
            return
        self.busy = True
        try:
            with lease.held():
                # More may be waiting, for another worker now or for this one next.
                wake(self.queue)
                do(lease)
        finally:
            self.busy = False

    def _claim(self) -> tuple[Lease[Any] | None, Any]:
        if self.queue == Queue.SCORING:
            return scoring.claim(), _score
        if self.queue == Queue.CHORES:
            return chores.claim(), chores.do
        # Work that an absent engine would only fail is left waiting.
        if not (engine := self._answering_engine()):
            return None, None
        return running.claim(has_gpu=self.gpu is not None), partial(running.do, engine=engine)

    def _answering_engine(self) -> Engine | None:
        try:
            if self.engine:
                self.engine.api.ping()
        except (DockerException, OSError):
            self.engine = None
        return self.engine

    def report(self) -> None:
        """Say that this worker is alive and, if it runs containers, whether it can."""
        if self.queue in (Queue.CONTAINERS, Queue.GPU):
            self._check_engine()
        state = {"problem": self.problem, "busy": self.busy, "seen_at": Now()}
        fixed = {"queue": self.queue, "hardware": machine.hardware(self.gpu)}
        Worker.objects.update_or_create(name=worker_name(), defaults=state | fixed)

    def _check_engine(self) -> None:
        try:
            engine = self._answering_engine() or machine.connect(self.gpu)
            sweep.clear_leftovers(engine)
        except (EngineUnavailable, DockerException, OSError) as error:
            known = isinstance(error, EngineUnavailable)
            problem = str(error) if known else "The Docker engine fails its requests."
            if problem != self.problem:
                logger.warning("%s Models wait; prediction files are still scored.", error)
            self.engine, self.problem = None, problem
            return
        if self.engine is None:
            self.engine, self.problem = engine, ""
            wake(self.queue)

    def keep_reporting(self, ended: threading.Event) -> None:
        while not ended.wait(lease_period().total_seconds() / 12):
            try:
                self.report()
            except DatabaseError as error:
                logger.warning("The database does not answer: %s", error)
                connection.close()


def _score(lease: Lease[Run]) -> None:
    scoring.do(lease)
    if lease.row.purpose == Run.Purpose.MEMBER:
        # Or it would wait for the next sweep.
        searching.resume_due()


def serve(queue: Queue, gpu: str | None = None) -> None:
    """Work until SIGTERM, which lets the work in hand finish."""
    consumer = Consumer(queue, gpu)

    @celery.task(name=WAKE)
    def work() -> None:
        # Celery's loop takes one more message after SIGTERM.
        if celery_state.should_stop is None:
            consumer.work()

    if queue == Queue.SCORING:
        # Now, rather than while the first team waits for its score.
        import scipy.sparse  # noqa: F401
    consumer.report()
    ended = threading.Event()
    reporter = threading.Thread(target=consumer.keep_reporting, args=(ended,), daemon=True)
    reporter.start()
    wake(queue)
    # Whoever can use Docker is as good as root, and no message carries code.
    warnings.simplefilter("ignore", SecurityWarning)
    process = celery.Worker(
        hostname=worker_name(),
        queues=[queue.value],
        pool="solo",
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    try:
        process.start()
    finally:
        ended.set()
        reporter.join()  # Or its last report could bring the row back.
        with suppress(DatabaseError):
            Worker.objects.filter(name=worker_name()).delete()
    sys.exit(process.exitcode)
