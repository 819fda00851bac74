"""Stored files. Each is named by its SHA-256, so it never changes and is kept once."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import models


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


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def put(path: Path, *, digest: str = "") -> str:
    """Store a file. It may be moved in doing so."""
    digest = digest or digest_of(path)
    if not default_storage.exists(name_of(digest)):
        with path.open("rb") as file:
            default_storage.save(name_of(digest), _Movable(file, str(path)))
    return digest


def put_written(write: Callable[[Path], object], suffix: str = "") -> str:
    """Store what `write` puts at the path that it is given."""
    with scratch() as folder:
        write(path := folder / f"file{suffix}")
        return put(path)


def open_blob(digest: str) -> IO[bytes]:
    return default_storage.open(name_of(digest))


@contextmanager
def local(digest: str) -> Iterator[Path]:
    """The file on this machine, for as long as the context lasts."""
    yield Path(default_storage.path(name_of(digest)))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        yield Path(folder)


def derived(key: tuple[object, ...], make: Callable[[], bytes]) -> bytes:
    """What `make` gives, computed once. `key` names everything that it depends on."""
    name = f"derived/{hashlib.sha256(repr(key).encode()).hexdigest()}"
    try:
        with default_storage.open(name) as file:
            return bytes(file.read())
    except FileNotFoundError:
        data = make()
        default_storage.save(name, ContentFile(data))
        return data
