"""Where stored files are: a folder, or with `bucket`, S3. Both give the same promises."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from django.core.files import File
from django.core.files.storage import FileSystemStorage, Storage, storages

from snellen_evaluator.files.saving import replacing


class Store(Storage, ABC):
    # What its methods raise when it is out of reach, or refuses.
    errors: tuple[type[Exception], ...] = (OSError,)

    @abstractmethod
    def listing(self, folder: str) -> Iterator[tuple[str, datetime]]:
        """Every file at any depth, and when it was last saved."""


def store() -> Store:
    return cast(Store, storages["default"])


class DurableStorage(FileSystemStorage, Store):
    """A file is on the disk, whole, before `save` returns. Saving a name again replaces it."""

    def __str__(self) -> str:
        return str(self.location)

    def listing(self, folder: str) -> Iterator[tuple[str, datetime]]:
        for path in Path(self.path(folder)).rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file():
                    saved = datetime.fromtimestamp(path.stat().st_mtime, UTC)
                    yield path.relative_to(self.location).as_posix(), saved

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: "File[Any]") -> str:
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            if hasattr(content, "temporary_file_path"):
                shutil.move(content.temporary_file_path(), partial)
                os.utime(partial)
            else:
                with partial.open("wb") as file:
                    file.writelines(content.chunks(1 << 20))
            sync(partial)
        sync(path.parent)
        return name


def sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
