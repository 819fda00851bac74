"""Folders kept between runs, within a size cap, shared by the workers of one machine."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO


def readable_folder(path: Path) -> Path:
    """Containers run as nobody, whatever the worker's umask."""
    path.mkdir(parents=True, exist_ok=True)
    path.chmod(0o755)
    return path


@dataclass(frozen=True)
class Cache:
    root: Path
    max_bytes: int

    @contextmanager
    def folder(self, key: str, size: int) -> Iterator[Path | None]:
        """A folder that will hold `size` bytes and stays while in use, or None if none fits."""
        claim = self.root / f"{key}.size"
        with ExitStack() as stack:
            with self._locked():
                fits = claim.exists() or self._make_room(size)
                if fits:
                    claim.write_text(str(size))  # Which also marks it as the newest.
                    held = stack.enter_context(claim.open())
                    if _take(held):
                        # No one else is writing, so these were left by a killed worker.
                        for partial in (self.root / key).glob(".*"):
                            partial.unlink()
                    fcntl.flock(held, fcntl.LOCK_SH)
            yield readable_folder(self.root / key) if fits else None

    def holds(self, key: str) -> bool:
        return (self.root / f"{key}.size").exists()

    def drop_unused(self, since: float) -> None:
        with self._locked():
            for claim in self.root.glob("*.size"):
                if claim.stat().st_mtime < since:
                    _drop(claim)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _make_room(self, size: int) -> bool:
        if size > self.max_bytes:
            return False
        claims = sorted(self.root.glob("*.size"), key=lambda claim: claim.stat().st_mtime_ns)
        sizes = {claim: int(claim.read_text() or 0) for claim in claims}
        for claim in claims:
            if self._fits(size, sum(sizes.values())):
                break
            if _drop(claim):
                del sizes[claim]
        return self._fits(size, sum(sizes.values()))

    def _fits(self, size: int, used: int) -> bool:
        # A cache must not take the last of a disk from uploads and the database.
        return used + size <= self.max_bytes and size <= shutil.disk_usage(self.root).free / 2


def _drop(claim: Path) -> bool:
    """False if its folder is in use."""
    with claim.open() as held:
        if free := _take(held):
            with suppress(FileNotFoundError):
                shutil.rmtree(claim.with_suffix(""))
            claim.unlink()
        return free


def _take(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
