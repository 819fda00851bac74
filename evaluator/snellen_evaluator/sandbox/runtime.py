"""Where a bundle's Python comes from: a named image, or this machine's own, read-only."""

import io
import sys
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from docker.errors import ImageNotFound

from snellen_evaluator.sandbox.engine import Engine, EngineUnavailable
from snellen_evaluator.sandbox.exposure import COVERED, ROOT_FOLDERS, exposed, host_folders

HOST_IMAGE = "snellen-host-runtime:1"


@dataclass(frozen=True)
class Runtime:
    image: str
    python: str
    # What a score records.
    name: str
    mounts: dict[str, Path] = field(default_factory=dict)
    covered: tuple[str, ...] = ()


def find_runtime(engine: Engine, private: Iterable[Path]) -> Runtime:
    """`private` are places that no container may see."""
    if engine.runtime_image:
        try:
            image = engine.api.inspect_image(engine.runtime_image)["Id"]
        except ImageNotFound:
            raise EngineUnavailable(
                f"The runtime image {engine.runtime_image} is not in the Docker engine."
            ) from None
        return Runtime(image, "python3", f"{engine.runtime_image} ({image[7:19]})")
    if sys.platform != "linux" or engine.info["OperatingSystem"] == "Docker Desktop":
        raise EngineUnavailable(
            "This machine's Python cannot run inside its containers. Build "
            "docker/runtime.Dockerfile and name the image in SNELLEN_RUNTIME_IMAGE."
        )
    if problem := exposed(private):
        raise EngineUnavailable(problem)
    try:
        engine.api.inspect_image(HOST_IMAGE)
    except ImageNotFound:
        repository, tag = HOST_IMAGE.split(":")
        engine.api.import_image_from_data(_empty_root(), repository=repository, tag=tag)
    return Runtime(
        image=HOST_IMAGE,
        python=sys.executable,
        name=f"the worker's Python {sys.version.split()[0]}",
        mounts={str(path): path for path in host_folders()},
        covered=tuple(path for path in COVERED if Path(path).is_dir()),
    )


def _empty_root() -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for path in filter(Path.is_symlink, ROOT_FOLDERS):
            link = tarfile.TarInfo(path.name)
            link.type, link.linkname = tarfile.SYMTYPE, str(path.readlink())
            tar.addfile(link)
        passwd = b"nobody:x:65534:65534::/tmp:/bin/sh\n"
        entry = tarfile.TarInfo("etc/passwd")
        entry.size = len(passwd)
        tar.addfile(entry, io.BytesIO(passwd))
    return buffer.getvalue()
