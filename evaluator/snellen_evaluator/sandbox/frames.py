"""Images decoded once, into files that a container maps or reads."""

import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from snellen_evaluator.files.saving import whole_file
from snellen_evaluator.sandbox.job import Job
from snellen_evaluator.sandbox.photos import Photos

CHUNK_BYTES = 32 << 20
THREADS = min(8, os.cpu_count() or 1)
# A set too large for the cache is decoded this many chunks ahead of the model.
WINDOW = 2 * THREADS


class Place(NamedTuple):
    chunk: int
    offset: int


class Frames:
    """Raw BGR pixels in numbered chunks, in the secret order. The model starts on the first."""

    def __init__(self, job: Job, folder: Path, pool: ThreadPoolExecutor, *, keep: bool) -> None:
        self.folder = folder
        self.places = _layout(job.photos)
        self._photos, self._pool, self._keep = job.photos, pool, keep
        self._members: dict[int, list[str]] = {}
        for image, place in self.places.items():
            self._members.setdefault(place.chunk, []).append(image)
        self._wanted = sorted({self.places[image].chunk for image in job.images}, reverse=True)
        self._ready: dict[int, Future[float]] = {}
        self._error: BaseException | None = None
        self._decode_ahead()

    def reach(self, image: str) -> None:
        """The model is done with everything before this image."""
        if self._keep:
            return
        for chunk in [chunk for chunk in self._ready if chunk < self.places[image].chunk]:
            self._ready.pop(chunk).result()
            (self.folder / str(chunk)).unlink()
        self._decode_ahead()

    def ready_at(self, image: str) -> float:
        return self._ready[self.places[image].chunk].result()

    def check(self) -> None:
        """The model would wait for ever for a chunk that could not be written."""
        if self._error:
            raise self._error

    def _decode_ahead(self) -> None:
        while self._wanted and (self._keep or len(self._ready) < WINDOW):
            chunk = self._wanted.pop()
            self._ready[chunk] = self._pool.submit(self._write, chunk)

    def _write(self, chunk: int) -> float:
        path, images = self.folder / str(chunk), self._members[chunk]
        try:
            # A power cut can leave a chunk short.
            if _size(path) != sum(map(self._photos.nbytes, images)):
                path.unlink(missing_ok=True)
                with whole_file(path) as file:
                    for image in images:
                        file.write(self._photos.pixels(image).data)
        except Exception as error:
            self._error = error
            raise
        return time.monotonic()


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _layout(photos: Photos) -> dict[str, Place]:
    places, chunk, offset = {}, 0, 0
    for image in photos.aliases:
        if offset >= CHUNK_BYTES:
            chunk, offset = chunk + 1, 0
        places[image] = Place(chunk, offset)
        offset += photos.nbytes(image)
    return places


@contextmanager
def frames(job: Job) -> Iterator[Frames]:
    with _cached(job, "frames") as cached, _threads() as pool:
        yield Frames(job, cached or job.folder("frames"), pool, keep=cached is not None)


@contextmanager
def pngs(job: Job) -> Iterator[Path]:
    """A folder of `<alias>.png`, encoded anew so that nothing but the pixels is left."""
    import cv2

    with _cached(job, "pngs") as cached:
        folder = cached or job.folder("pngs")
        # Uncompressed, they take a tenth of the time to write and a sixth to read.
        plain = [
            cv2.IMWRITE_PNG_COMPRESSION,
            0,
            cv2.IMWRITE_PNG_FILTER,
            cv2.IMWRITE_PNG_FILTER_NONE,
        ]
        form = plain if cached else []

        def write(image: str) -> None:
            path = folder / f"{job.photos.aliases[image]}.png"
            if not _size(path):
                job.check()
                with whole_file(path) as file:
                    file.write(cv2.imencode(".png", job.photos.pixels(image), form)[1].data)

        with _threads() as pool:
            list(pool.map(write, job.images))
        if cached and len(job.images) < len(job.photos.sizes):
            # A model that lists the folder must find only its own part of the set.
            folder = job.folder("pngs")
            for name in (f"{job.photos.aliases[image]}.png" for image in job.images):
                shutil.copy(cached / name, folder)
        yield folder


@contextmanager
def _cached(job: Job, form: str) -> Iterator[Path | None]:
    size = sum(map(job.photos.nbytes, job.photos.sizes))
    with job.cache.folder(f"{form}-{job.photos.key}", size) as folder:
        yield folder


@contextmanager
def _threads() -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(THREADS)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
