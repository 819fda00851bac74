"""Teams' images in the engine. One stays there for as long as the cache has room for it."""

import hashlib
import json
import posixpath
import shutil
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from docker.errors import ImageNotFound

from snellen_evaluator.errors import InputError
from snellen_evaluator.files.saving import whole_file
from snellen_evaluator.sandbox.cache import Cache
from snellen_evaluator.sandbox.image_archive import open_image
from snellen_evaluator.sandbox.job import Job

# Places that are ours, or the kernel's, whatever an image declares.
_RESERVED = ("input", "output", "tmp", "proc", "sys", "dev", "etc", "")


class Loaded(NamedTuple):
    # The hash of its content, so what runs is what was loaded.
    id: str
    writable: list[str]


@contextmanager
def loaded(job: Job, path: Path) -> Iterator[Loaded]:
    key = _prefix(job.cache) + job.digest
    with ExitStack() as stack:
        folder = job.digest and stack.enter_context(job.cache.folder(key, path.stat().st_size))
        if not folder:
            stack.callback(job.engine.remove, "image", _tag(job, job.name))
            yield _load(job, path, job.name)
            return
        if not (image := _remembered(job, folder / "image.json")):
            image = _load(job, path, key)
            with whole_file(folder / "image.json") as file:
                file.write(json.dumps(image).encode())
        # Only now is it known how much the archive unpacks to.
        stack.enter_context(job.cache.folder(key, job.engine.api.inspect_image(image.id)["Size"]))
        yield image


def is_kept(label: str, cache: Cache, *, drop: bool = False) -> bool:
    """Whether this run label is that of an image in a cache: ours, or another worker's."""
    if label.startswith(_prefix(cache)):
        return cache.holds(label) and not drop
    return label.startswith("image-")


def _prefix(cache: Cache) -> str:
    place = f"{socket.gethostname()}:{cache.root}"
    return f"image-{hashlib.sha256(place.encode()).hexdigest()[:12]}-"


def _tag(job: Job, label: str) -> str:
    return f"snellen-submission:{job.engine.owner[:12]}-{label}"


def _remembered(job: Job, note: Path) -> Loaded | None:
    with suppress(FileNotFoundError, ValueError, ImageNotFound):
        image = Loaded(*json.loads(note.read_text()))
        job.engine.api.inspect_image(image.id)
        return image
    return None


def _load(job: Job, path: Path, label: str) -> Loaded:
    api, tag = job.engine.api, _tag(job, label)
    platform = "{Os}/{Arch}".format_map(api.version())
    with open_image(path, job.folder("archive"), platform) as image:
        stream: Any = image.for_engine(job.engine.labels(label), tag)
        for reply in api.load_image(stream, quiet=True):
            error = reply.get("error") or reply.get("errorDetail", {}).get("message")
            if error and "no space left" in error:
                raise OSError(error)
            if error:
                raise InputError(f"Docker refused it: {error[:300]}")
    shutil.rmtree(job.folder("archive"))
    return Loaded(api.inspect_image(tag)["Id"], _writable(image.command.Volumes or ()))


def _writable(volumes: Iterable[str]) -> list[str]:
    """A declared volume becomes a capped tmpfs; the engine's own would have no limit."""
    places = {posixpath.normpath("/" + volume.lstrip("/")) for volume in volumes}
    return sorted(place for place in places if place.split("/")[1] not in _RESERVED)
