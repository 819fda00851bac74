"""Zips, read as data: nothing in one may name a place outside it or grow without bound."""

import io
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from snellen_evaluator.errors import InputError

MAX_FILES = 250_000
MAX_INDEX_BYTES = 40 << 20
MAX_BYTES = 100 << 30
# Blank masks shrink a thousandfold, so the ratio is only held against large archives.
MAX_RATIO, RATIO_FROM_BYTES = 100, 2 << 30

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
# zipfile inflates bzip2 and LZMA with no bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800


def is_debris(path: PurePath) -> bool:
    """Whether a file manager left this behind."""
    litter = ("__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini")
    return any(part in litter or part.startswith("._") for part in path.parts)


@dataclass(frozen=True)
class Archive:
    """A zip's files, by their paths inside any wrapper folders."""

    name: str
    files: dict[PurePosixPath, zipfile.ZipInfo]
    wrapper: PurePosixPath
    _zip: zipfile.ZipFile

    @contextmanager
    def open(self, path: PurePosixPath) -> Iterator[IO[bytes]]:
        try:
            with self._zip.open(self.files[path]) as file:
                yield file
        except _DAMAGE as error:
            raise InputError(f"{self.name}: {path} is damaged. Make the zip again.") from error

    def read(self, path: PurePosixPath) -> bytes:
        with self.open(path) as file:
            return file.read()

    def extract(self, folder: Path) -> None:
        for path in self.files:
            target = folder / path
            target.parent.mkdir(parents=True, exist_ok=True)
            with self.open(path) as source, target.open("wb") as file:
                shutil.copyfileobj(source, file, 1 << 20)


@contextmanager
def open_zip(path: Path, *, name: str = "", limit: int | None = None) -> Iterator[Archive]:
    """Messages call the file `name`."""
    name = name or path.name
    with _IndexGuard(io.FileIO(path)) as file:
        try:
            archive = zipfile.ZipFile(file)
        except OverflowError:
            raise _too_many(name) from None
        except _DAMAGE as error:
            raise InputError(f"{name} is not a zip, or was cut short. Make it again.") from error
        file.guarding = False
        files = _checked_files(archive, name)
        room = allowance(path.stat().st_size, limit or MAX_BYTES)
        if sum(info.file_size for info in files.values()) > room:
            raise too_much(name, limit or MAX_BYTES)
        wrapper = _wrapper(list(files))
        unwrapped = {inner.relative_to(wrapper): info for inner, info in files.items()}
        yield Archive(name, unwrapped, wrapper, archive)


class _IndexGuard(io.BufferedReader):
    """zipfile parses a whole index, in one read, before its entries can be counted."""

    guarding = True

    def read(self, size: int | None = -1, /) -> bytes:
        if self.guarding and (size or 0) > MAX_INDEX_BYTES:
            raise OverflowError
        return super().read(size)


def _too_many(name: str) -> InputError:
    return InputError(f"{name} holds too many files. The limit is {MAX_FILES:,}.")


def allowance(packed: int, limit: int = MAX_BYTES) -> int:
    return min(limit, max(RATIO_FROM_BYTES, packed * MAX_RATIO))


def too_much(name: str, limit: int = MAX_BYTES) -> InputError:
    return InputError(
        f"{name} unpacks to too much. The limit is {limit >> 30:,} GB and, above "
        f"{RATIO_FROM_BYTES >> 30} GB, {MAX_RATIO} times its packed size."
    )


def _checked_files(archive: zipfile.ZipFile, name: str) -> dict[PurePosixPath, zipfile.ZipInfo]:
    entries = archive.infolist()
    if len(entries) > MAX_FILES:
        raise _too_many(name)
    files: dict[PurePosixPath, zipfile.ZipInfo] = {}
    for info, text in zip(entries, _names(entries), strict=True):
        text = text.replace("\\", "/")
        path = PurePosixPath(text)
        if text.endswith("/") or not path.parts or is_debris(path):
            continue
        fault = "is there twice. Keep one" if path in files else _fault(path, info)
        if fault:
            raise InputError(f"{name}: {text[:200]} {fault}.")
        files[path] = info
    folders = {folder for parent in {path.parent for path in files} for folder in _up(parent)}
    if clash := min(folders & files.keys(), default=None):
        raise InputError(f"{name}: {clash} is both a file and a folder. Rename one.")
    return files


def _up(folder: PurePosixPath) -> tuple[PurePosixPath, ...]:
    return (folder, *folder.parents)


def _fault(path: PurePosixPath, info: zipfile.ZipInfo) -> str:
    if path.is_absolute() or ".." in path.parts or path.parts[0].endswith(":"):
        return "points outside the zip. Zip the folder from inside it"
    if len(path.parts) > 50 or len(bytes(path)) > 1000 or _longest_name(path) > 255:
        return "has too long a path. Shorten it"
    if stat.S_ISLNK(info.external_attr >> 16):
        return "is a link. Put the file itself in the zip"
    if not 0 <= info.header_offset < 1 << 42:
        return "is damaged. Make the zip again"
    if info.flag_bits & _ENCRYPTED:
        return "needs a password. Make the zip without one"
    if info.compress_type not in _METHODS:
        return "uses a compression that cannot be read here. Make the zip with Deflate"
    return ""


def _longest_name(path: PurePosixPath) -> int:
    return max(map(len, bytes(path).split(b"/")))


def _names(entries: list[zipfile.ZipInfo]) -> list[str]:
    """macOS writes UTF-8 and Chinese Windows GBK, neither with the flag that would say so."""
    names = [info.filename for info in entries]
    unflagged = [
        i
        for i, info in enumerate(entries)
        if not (info.flag_bits & _UTF8_NAME or names[i].isascii())
    ]
    if not unflagged:
        return names
    from charset_normalizer import from_bytes

    raw = [names[i].encode("cp437", "replace") for i in unflagged]
    match = from_bytes(b"\n".join(raw), cp_isolation=["utf_8", "gb18030"], threshold=1).best()
    for i, name in zip(unflagged, raw, strict=True):
        names[i] = name.decode(match.encoding if match else "cp437")
    return names


def _wrapper(paths: list[PurePosixPath]) -> PurePosixPath:
    """The folders that every file lies in."""
    shared = []
    for parts in zip(*{path.parent.parts for path in paths}, strict=False):
        if len(set(parts)) > 1:
            break
        shared.append(parts[0])
    return PurePosixPath(*shared)
