"""Stored files. Each is named by its SHA-256, so it never changes and is kept once."""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.db import models

from snellen_evaluator.files.saving import whole_file
from snellen_evaluator.sandbox.cache import Cache
from snellen_platform.work.locks import lock
from snellen_platform.work.storage import store

# Smaller files are fetched each time, which is as quick and keeps the cache's list short.
KEPT_FROM_BYTES = 1 << 20
RELEASE = version("snellen")


class Damaged(Exception):
    """A file is not what its name says."""


class BlobField(models.CharField[str, str]):
    """The hash of a stored file."""

    def __init__(self, **options: Any) -> None:
        options["max_length"] = 64
        super().__init__(**options)


class _Movable(File[bytes]):
    def temporary_file_path(self) -> str:
        return str(self.name)


def name_of(digest: str) -> str:
    return f"blobs/{digest[:2]}/{digest}"


def lock_name(digest: str) -> str:
    return f"blobs-{digest[:2]}"


def named() -> set[str]:
    """Every hash that a row holds."""
    return {
        digest
        for model in apps.get_models()
        for field in model._meta.fields
        if isinstance(field, BlobField)
        for digest in model._base_manager.order_by().values_list(field.name, flat=True)
        if digest
    }


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def put(path: Path, *, digest: str = "") -> str:
    """Store a file. It may be moved in doing so. Unless a row names it, it lasts a day."""
    digest = digest or digest_of(path)
    # Even if it is there already: saving makes it new, and only old files are collected.
    with lock(lock_name(digest), shared=True), path.open("rb") as file:
        store().save(name_of(digest), _Movable(file, str(path)))
    return digest


def put_written(write: Callable[[Path], object], suffix: str = "") -> str:
    """Store what `write` puts at the path that it is given."""
    with scratch() as folder:
        write(path := folder / f"file{suffix}")
        return put(path)


def open_blob(digest: str) -> IO[bytes]:
    return store().open(name_of(digest))


def copy(digest: str, source: IO[bytes], target: IO[bytes]) -> None:
    """Raises Damaged unless what was copied has this hash."""
    seen = hashlib.sha256()
    while chunk := source.read(1 << 20):
        seen.update(chunk)
        target.write(chunk)
    if seen.hexdigest() != digest:
        raise Damaged(f"{name_of(digest)} is damaged: its contents have another hash.")


def fetch(digest: str, path: Path) -> None:
    """Afterwards `path` is a whole, checked copy, even if the power fails."""
    with open_blob(digest) as source, whole_file(path) as target:
        copy(digest, source, target)
        target.flush()
        os.fsync(target.fileno())


def copies() -> Cache:
    """Apart from the cache of frames, whose folders containers mount. These include labels."""
    return Cache(settings.SNELLEN_HOME / "copies", settings.SNELLEN_COPIES_BYTES)


@contextmanager
def local(digest: str) -> Iterator[Path]:
    """The file on this machine, for as long as the context lasts."""
    if not settings.SNELLEN_BUCKET:
        yield Path(store().path(name_of(digest)))
        return
    size, cache = store().size(name_of(digest)), copies()
    with ExitStack() as stack:
        kept = stack.enter_context(cache.folder(digest, size)) if size >= KEPT_FROM_BYTES else None
        path = (kept or stack.enter_context(scratch())) / digest
        with path.with_name("lock").open("a") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)  # Of several workers, one downloads.
            if not path.exists():
                fetch(digest, path)
        yield path


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        yield Path(folder)


def derived(key: tuple[object, ...], make: Callable[[], bytes]) -> bytes:
    """What `make` gives, computed once. `key` names everything that it depends on."""
    name = f"derived/{hashlib.sha256(repr((RELEASE, key)).encode()).hexdigest()}"
    try:
        with store().open(name) as file:
            return bytes(file.read())
    except FileNotFoundError:
        data = make()
        store().save(name, ContentFile(data))
        return data
