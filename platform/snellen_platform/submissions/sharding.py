"""A part that will take long hands some of its cases to workers that have nothing to do."""

import time
from collections.abc import Sequence
from itertools import pairwise

from django.db import transaction

from snellen_platform.submissions import lifecycle
from snellen_platform.submissions.models import Part
from snellen_platform.work.leases import Lease
from snellen_platform.work.models import Worker
from snellen_platform.work.queues import Queue

# A share must be worth a container, and worth loading the model again.
MIN_SHARE_SECONDS, MIN_SHARE_STARTUPS = 3.0, 2
LOOK_EVERY_SECONDS = 0.25


class Pace:
    """Watches a model answer, and splits its part when that would help."""

    def __init__(self, lease: Lease[Part], *, on_gpu: bool) -> None:
        self._lease, self._on_gpu = lease, on_gpu
        self._began = self._first_answer = self._looked = time.monotonic()

    def enough(self, done: int) -> bool:
        """Told of each answer. True once the part, as it now is, is complete."""
        part, now = self._lease.row, time.monotonic()
        self._lease.progress["done"] = done
        if done == 1:
            self._first_answer = self._looked = now
        elif now - self._looked > LOOK_EVERY_SECONDS:
            self._looked, each = now, (now - self._first_answer) / (done - 1)
            self.split(done, each, startup=max(0, self._first_answer - self._began - each))
        return part.start + done >= part.stop

    def split(self, done: int, seconds_each: float, *, startup: float = 0) -> None:
        part = self._lease.row
        first, left = part.start + done, part.stop - part.start - done
        worthwhile = int(left * seconds_each / max(MIN_SHARE_SECONDS, MIN_SHARE_STARTUPS * startup))
        if min(worthwhile, left) < 2 or (shares := min(worthwhile, left, 1 + self._idle())) < 2:
            return
        bounds = [first + -(-left * share // shares) for share in range(1, shares + 1)]
        with transaction.atomic():
            lifecycle.lock(part.run)
            self._lease.update(stop=bounds[0])
            # The same kind of device, or the parts' arithmetic could differ.
            gpu = "required" if self._on_gpu else "none"
            for start, stop in pairwise(bounds):
                part.run.parts.create(start=start, stop=stop, gpu=gpu)
            lifecycle.wake_runners()
        part.stop = bounds[0]

    def _idle(self) -> int:
        """Other work comes first: every part that waits is taken to need one of them."""
        pending = list(Part.objects.filter(pending=True).values_list("lease", "worker"))
        queues = [Queue.GPU] if self._on_gpu else [Queue.CONTAINERS]
        idle = Worker.objects.able().filter(queue__in=queues)
        busy = [worker for lease, worker in pending if lease]
        return idle.exclude(name__in=busy).count() - (len(pending) - len(busy))


def seconds_as_one(parts: Sequence[Part]) -> float:
    """What the run would have taken in one container, which loads the model once."""
    reloads = sum(min(part.startup, parts[0].startup) for part in parts[1:])
    return sum(part.seconds for part in parts) - reloads
