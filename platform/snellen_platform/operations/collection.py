"""Deletes stored files that no row names, and what lies unused on this machine."""

import logging
import re
import shutil
import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.db import connection
from django.db.models.functions import Now
from django.utils import timezone

from snellen_platform.operations.agreement import require_same_files
from snellen_platform.operations.models import Stamp
from snellen_platform.work import blobs, machine
from snellen_platform.work.locks import lock
from snellen_platform.work.models import Chore
from snellen_platform.work.storage import store

logger = logging.getLogger(__name__)

# A file is stored before its row is saved, and a large import takes hours in between.
GRACE = timedelta(days=1)
DERIVED_KEPT = timedelta(days=7)
# So that a deleted challenge's photos leave the workers' disks too.
CACHED_KEPT = timedelta(days=7)
INCOMING_KEPT = timedelta(days=2)
EVERY = timedelta(hours=1)
# Whoever holds this lock, shared, can count on no file being deleted.
COLLECTION = "collection"


def keep_collecting() -> None:
    """In a thread of its own, since listing a bucket would hold up the sweep."""
    threading.Thread(target=_collect_for_ever, daemon=True).start()


def _collect_for_ever() -> None:
    while True:
        time.sleep(EVERY.total_seconds() / 12)
        try:
            clear_incoming()
            clear_caches()
            collect_if_due()
        except Exception:
            logger.exception("Old files could not be cleared")
        finally:
            connection.close()


def collect_if_due() -> int:
    """Of all the processes that come by, one gets the turn."""
    due = Stamp.objects.filter(collected_at__lt=Now() - EVERY).update(collected_at=Now())
    return collect() if due else 0


def collect() -> int:
    """How many files were deleted. Safe beside uploads, backups and other collectors."""
    with lock(COLLECTION, wait=False) as taken:
        if not taken:
            return 0
        require_same_files()
        deleted = _collect_blobs() + _collect_derived()
    if deleted:
        logger.info("Deleted %d stored files that nothing uses", deleted)
    return deleted


def awaited() -> set[str]:
    """What looks like a hash among the arguments of waiting chores, such as an uploaded dataset."""
    arguments = Chore.objects.filter(state=Chore.State.WAITING).values_list("arguments", flat=True)
    return set(re.findall(r"\b[0-9a-f]{64}\b", str(list(arguments))))


def _collect_blobs() -> int:
    old = timezone.now() - GRACE
    named = awaited() | blobs.named()
    listed = {name for name, saved in store().listing("blobs") if saved < old}
    # Twice, since tables are read one by one and a hash can pass from one to another.
    named |= blobs.named()
    deleted = 0
    for name in listed - set(map(blobs.name_of, named)):
        # An upload of the same bytes either ends before this looks, or starts after the deletion.
        with lock(blobs.lock_name(PurePosixPath(name).name), wait=False) as taken:
            if taken and store().get_modified_time(name) < old:
                store().delete(name)
                deleted += 1
    return deleted


def _collect_derived() -> int:
    """One that is still wanted is computed again."""
    old = timezone.now() - DERIVED_KEPT
    names = [name for name, saved in store().listing("derived") if saved < old]
    for name in names:
        store().delete(name)
    return len(names)


def clear_incoming() -> None:
    old = time.time() - INCOMING_KEPT.total_seconds()
    for entry in Path(settings.FILE_UPLOAD_TEMP_DIR).iterdir():
        with suppress(FileNotFoundError):  # It is in use, then.
            if all(path.lstat().st_mtime < old for path in (entry, *entry.rglob("*"))):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def clear_caches() -> None:
    for cache in (machine.cache(), blobs.copies()):
        cache.drop_unused(time.time() - CACHED_KEPT.total_seconds())
