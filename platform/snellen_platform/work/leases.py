"""Taking, keeping and losing a lease. A worker that lost one can write nothing."""

import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from snellen_platform.work.models import Leased, lease_period

logger = logging.getLogger(__name__)
Row = TypeVar("Row", bound=Leased)

MAX_ATTEMPTS = 3
FREE: dict[str, Any] = {"lease": None, "lease_until": None}


class LeaseLost(Exception):
    """The work was cancelled, or given to another worker."""


def worker_name(pid: int | None = None) -> str:
    return f"{_place()}:{pid or os.getpid()}"


@cache
def _place() -> str:
    """Containers on the host's network share its name, and each counts its processes from 1."""
    namespace = Path("/proc/self/ns/pid")
    return socket.gethostname() + (
        f"/{namespace.stat().st_ino % 65536:x}" if namespace.exists() else ""
    )


class Lease(Generic[Row]):
    def __init__(self, row: Row) -> None:
        self.row, self.name = row, row.lease.hex if row.lease else ""
        # Written with each renewal, for those who watch.
        self.progress: dict[str, Any] = {}
        self._mine = type(row)._default_manager.filter(pk=row.pk, lease=row.lease)
        self._good_until = time.monotonic() + lease_period().total_seconds()

    def check(self) -> None:
        if time.monotonic() > self._good_until:
            raise LeaseLost

    def update(self, **values: Any) -> None:
        if not self._mine.update(**values):
            raise LeaseLost

    def finish(self, **values: Any) -> None:
        """Call this in the transaction that stores the result, which a lost lease rolls back."""
        self.update(**FREE | values)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Renew while the body runs. If that fails, the sweep hands the work out again."""
        ended = threading.Event()
        threading.Thread(target=self._renew, args=(ended,), daemon=True).start()
        try:
            yield
        except LeaseLost:
            logger.info("%s was cancelled, or taken over", self.row)
        except Exception:
            logger.exception("%s failed on attempt %d", self.row, self.row.attempts)
            connection.close_if_unusable_or_obsolete()
            with suppress(DatabaseError):
                self._mine.update(lease_until=Now())
        finally:
            ended.set()

    def _renew(self, ended: threading.Event) -> None:
        period = lease_period()
        while not ended.wait(min(0.5, period.total_seconds() / 4)):
            asked = time.monotonic()
            try:
                self.update(lease_until=Now() + period, **self.progress)
                self._good_until = asked + period.total_seconds()
            except LeaseLost:
                self._good_until = 0
                break
            except DatabaseError:
                connection.close()
        connection.close()


def claim(waiting: QuerySet[Row]) -> Lease[Row] | None:
    """The first of these that no one holds."""
    free = waiting.filter(lease=None)
    while (pk := free.values_list("pk", flat=True).first()) is not None:
        token = uuid.uuid4()
        # Django turns joined conditions into a subquery, which PostgreSQL does not check again
        # after waiting for the row. So the lease is tested on the row itself.
        row = waiting.model._default_manager.filter(pk=pk, lease=None)
        taken = row.filter(pk__in=free.filter(pk=pk).values("pk")).update(
            lease=token,
            lease_until=Now() + lease_period(),
            worker=worker_name(),
            attempts=F("attempts") + 1,
        )
        if taken and (mine := waiting.filter(pk=pk, lease=token).first()):
            return Lease(mine)
        if taken:  # It stopped waiting meanwhile.
            waiting.model._default_manager.filter(pk=pk, lease=token).update(**FREE)
    return None


def free_lapsed(model: type[Row], give_up: Callable[[Row], object]) -> None:
    """Let others try, unless this work has already cost too many workers."""
    lapsed = model._default_manager.filter(lease_until__lte=Now())
    for row in lapsed.filter(attempts__gte=MAX_ATTEMPTS):
        logger.error("%s is given up after %d attempts", row, row.attempts)
        give_up(row)
    lapsed.filter(attempts__lt=MAX_ATTEMPTS).update(**FREE)
