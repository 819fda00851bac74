import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden path that takes the place of `path` once it is written, so that none sees half."""
    partial = path.with_name(f".{uuid.uuid4().hex}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def whole_file(path: Path, mode: int = 0o644) -> Iterator[IO[bytes]]:
    """With this mode whatever the umask, since containers read as nobody."""
    with replacing(path) as partial, partial.open("wb") as file:
        partial.chmod(mode)
        yield file
