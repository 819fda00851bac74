"""Locks that every process of an installation respects, and that die with their holder."""

import fcntl
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection


@contextmanager
def lock(name: str, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Whether it was taken, which it always is with `wait`."""
    # SQLite means one machine.
    take = _in_database if connection.vendor == "postgresql" else _in_folder
    with take(name, shared, wait) as taken:
        yield taken


@contextmanager
def _in_database(name: str, shared: bool, wait: bool) -> Iterator[bool]:
    key, mode = zlib.crc32(name.encode()), "_shared" if shared else ""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_{'' if wait else 'try_'}advisory_lock{mode}(%s)", [key])
        taken = wait or cursor.fetchone()[0]
    try:
        yield taken
    finally:
        # If the connection broke meanwhile, so did the lock, and this raises.
        if taken:
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT pg_advisory_unlock{mode}(%s)", [key])


@contextmanager
def _in_folder(name: str, shared: bool, wait: bool) -> Iterator[bool]:
    (folder := settings.SNELLEN_HOME / "locks").mkdir(exist_ok=True)
    mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
    with (folder / name).open("a") as file:
        try:
            fcntl.flock(file, mode)
            taken = True
        except BlockingIOError:
            taken = False
        yield taken
