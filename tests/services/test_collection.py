import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import connection
from django.utils import timezone

from snellen_evaluator.errors import InputError
from snellen_platform.operations import collection
from snellen_platform.operations.models import Stamp
from snellen_platform.work import blobs, chores, machine
from snellen_platform.work.locks import lock


def put(data):
    return blobs.put_written(lambda path: path.write_bytes(data))


def stored(storage):
    return {name.rpartition("/")[2] for name, _ in storage.listing("blobs")}


def elsewhere(function):
    """On another connection, as another process would."""

    def call():
        try:
            return function()
        finally:
            connection.close()

    return ThreadPoolExecutor(1).submit(call)


@pytest.fixture
def age(monkeypatch):
    """Makes what is stored so far old. S3 keeps whole seconds, and lets no one set them."""

    def age():
        time.sleep(1.1)
        later = timezone.now().replace(microsecond=0) + collection.GRACE - timedelta(seconds=0.05)
        monkeypatch.setattr(collection, "timezone", SimpleNamespace(now=lambda: later))

    return age


def test_only_old_files_that_nothing_names_are_deleted(storage, world, age):
    world.submit_grades(world.member)
    needed, unused, awaited = stored(storage), put(b"a failed import"), put(b"an uploaded dataset")
    chores.start("Import", print, owner=None, files={"images": [awaited, "images.zip"]})
    assert collection.collect() == 0
    age()
    recent = put(b"its row is not yet saved")
    assert collection.collect() == 1
    assert stored(storage) == needed | {awaited, recent}
    assert unused not in stored(storage)


def test_old_derived_files_are_deleted_and_computed_again(storage, age, monkeypatch):
    blobs.derived(("figure",), lambda: b"old")
    age()
    assert collection.collect() == 0
    monkeypatch.setattr(collection, "DERIVED_KEPT", collection.GRACE)
    assert collection.collect() == 1
    assert blobs.derived(("figure",), lambda: b"new") == b"new"


def test_a_file_uploaded_again_after_the_listing_stays(storage, age, monkeypatch):
    digest, listing = put(b"again"), storage.listing

    def listing_and_then_an_upload(folder):
        yield from listing(folder)
        put(b"again")

    age()
    monkeypatch.setattr(storage, "listing", listing_and_then_an_upload)
    assert collection.collect() == 0
    assert storage.exists(blobs.name_of(digest))


def test_a_file_uploaded_again_as_it_is_deleted_stays(storage, age, monkeypatch):
    digest, delete, uploads = put(b"again"), storage.delete, []

    def an_upload_and_then_delete(name):
        uploads.append(elsewhere(lambda: put(b"again")))
        wait(uploads, timeout=1)
        delete(name)

    age()
    monkeypatch.setattr(storage, "delete", an_upload_and_then_delete)
    assert collection.collect() == 1
    assert uploads[0].result(30) == digest
    assert storage.exists(blobs.name_of(digest))


def test_files_are_collected_once_an_hour(storage, age):
    put(b"unused")
    age()
    assert collection.collect_if_due() == 0
    Stamp.objects.update(collected_at=timezone.now() - timedelta(minutes=61))
    assert collection.collect_if_due() == 1
    assert Stamp.objects.get().collected_at > timezone.now() - timedelta(minutes=1)


def test_nothing_is_deleted_during_a_backup(storage, age):
    put(b"unused")
    age()
    with lock(collection.COLLECTION, shared=True):
        assert elsewhere(collection.collect).result(30) == 0
    assert collection.collect() == 1


def test_a_database_never_collects_the_files_of_another(storage, age):
    digest = put(b"named in the other database")
    age()
    Stamp.objects.update(uid=uuid.uuid4())
    with pytest.raises(InputError, match="belong to another database"):
        collection.collect()
    assert stored(storage) == {digest}


def test_incoming_files_go_once_nothing_in_them_has_changed_for_days(settings, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path
    for name in ("stale", "dead/file", "long/old", "long/new", "fresh"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    for name in ("stale", "dead/file", "dead", "long/old", "long"):
        os.utime(tmp_path / name, (0, time.time() - 3 * 86400))
    collection.clear_incoming()
    assert {path.name for path in tmp_path.rglob("*")} == {"long", "old", "new", "fresh"}


def test_what_is_cached_goes_after_a_week_unused(settings, tmp_path):
    settings.SNELLEN_HOME = tmp_path
    for cache in (machine.cache(), blobs.copies()):
        for key in ("deleted", "used-again", "recent"):
            with cache.folder(key, 1) as folder:
                (folder / "photo").touch()
        with cache.folder("running", 1):
            for key, days in (("deleted", 8), ("used-again", 8), ("running", 8), ("recent", 6)):
                os.utime(cache.root / f"{key}.size", (0, time.time() - days * 86400))
            with cache.folder("used-again", 1):
                pass
            collection.clear_caches()
        left = {path.name for path in cache.root.iterdir() if path.is_dir()}
        assert left == {"used-again", "recent", "running"}
        assert not cache.holds("deleted")
