"""A team's container image: it starts once, reads /input and writes /output."""

import io
import json
import posixpath
import shutil
import tarfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from snellen_evaluator.cases import Case
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.streams import ChunkReader
from snellen_evaluator.sandbox.cache import whole_file
from snellen_evaluator.sandbox.container import Container, Launch, contained, created
from snellen_evaluator.sandbox.frames import pngs
from snellen_evaluator.sandbox.image_archive import open_image
from snellen_evaluator.sandbox.job import Job, Outcome
from snellen_evaluator.sandbox.reasons import Reason, RunFailed
from snellen_evaluator.sandbox.runtime import find_runtime

# Places that are ours, or the kernel's, whatever an image declares.
_RESERVED = ("input", "output", "tmp", "proc", "sys", "dev", "etc", "")


@contextmanager
def run_image(job: Job, path: Path) -> Iterator[Outcome]:
    aliased = [replace(case, image=job.photos.aliases[case.image]) for case in job.cases]
    with ExitStack() as stack:
        tag, volumes = stack.enter_context(_loaded(job, path))
        volume, keeper = stack.enter_context(_output(job))
        launch = Launch(
            tag,
            mounts={"/input": _brief(job), "/input/images": stack.enter_context(pngs(job))},
            volumes={"/output": volume},
            writable=volumes,
            gpu=job.wants_gpu,
        )
        container = stack.enter_context(contained(job, launch, job.check))
        for printed in container.stdout():
            container.log.add(printed)
        container.wait()
        seconds = time.monotonic() - container.started
        answers = _collect(job, container, keeper, aliased)
        log = str(container.log)
        yield Outcome(job.cases, answers, seconds, 0, log, "the team's image", launch.gpu)


@contextmanager
def _loaded(job: Job, path: Path) -> Iterator[tuple[str, list[str]]]:
    api, tag = job.engine.api, f"snellen-submission:{job.name}"
    platform = "{Os}/{Arch}".format_map(api.version())
    try:
        with open_image(path, job.folder("archive"), platform) as image:
            stream: Any = image.for_engine(job.engine.labels(job.name), tag)
            for reply in api.load_image(stream, quiet=True):
                error = reply.get("error") or reply.get("errorDetail", {}).get("message")
                if error and "no space left" in error:
                    raise OSError(error)
                if error:
                    raise InputError(f"Docker refused it: {error[:300]}")
        shutil.rmtree(job.folder("archive"))
        yield tag, _writable(image.command.Volumes or ())
    finally:
        job.engine.remove("image", tag)


def _writable(volumes: Iterable[str]) -> list[str]:
    """A declared volume becomes a capped tmpfs; the engine's own would have no limit."""
    places = {posixpath.normpath("/" + volume.lstrip("/")) for volume in volumes}
    return sorted(place for place in places if place.split("/")[1] not in _RESERVED)


@contextmanager
def _output(job: Job) -> Iterator[tuple[str, str]]:
    """A capped tmpfs volume, and an idle container without which it would empty on exit."""
    engine, name = job.engine, f"snellen-output-{job.name}"
    runtime = find_runtime(engine, job.private)
    options = f"size={job.limits.output_mb}m,nr_inodes={2 * len(job.cases) + 1000},mode=1777"
    engine.api.create_volume(
        name,
        driver="local",
        driver_opts={"type": "tmpfs", "device": "tmpfs", "o": options},
        labels=engine.labels(job.name),
    )
    idle = Launch(
        runtime.image,
        command=[runtime.python, "-IS", "-c", "import signal; signal.pause()"],
        mounts=runtime.mounts,
        volumes={"/output": name},
    )
    try:
        with created(job, idle) as keeper:
            engine.api.start(keeper)
            yield name, keeper
    finally:
        engine.remove("volume", name)


def _brief(job: Job) -> Path:
    folder = job.folder("input")
    job.folder("input/images")
    cases = [
        {
            "id": (alias := job.photos.aliases[question.case.image]),
            "image": f"/input/images/{alias}.png",
            "patient": question.patient,
            "lesion": question.case.lesion or None,
        }
        for question in job.questions
    ]
    for name, text in (("cases", json.dumps(cases)), ("task", job.rules.model_dump_json())):
        with whole_file(folder / f"{name}.json") as file:
            file.write(text.encode())
    return folder


def _collect(job: Job, container: Container, keeper: str, cases: list[Case]) -> Any:
    """Copy out the expected regular files. The archive is never extracted."""
    folder, room = job.folder("output"), job.limits.output_mb << 20
    expected = {f"output/{name}" for name in job.rules.output_files(cases)}
    chunks, _ = job.engine.api.get_archive(keeper, "/output")
    with tarfile.open(fileobj=io.BufferedReader(ChunkReader(chunks)), mode="r|") as tar:
        for member in tar:
            # A sparse file passes the volume's cap, and arrives at its full size.
            room -= member.size
            if room < 0:
                limit = f"The limit is {job.limits.output_mb:,} MB."
                raise container.failure(Reason.OUTPUT, limit)
            if member.name in expected and member.isreg() and (file := tar.extractfile(member)):
                target = job.scratch / member.name
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as copy:
                    shutil.copyfileobj(file, copy)
    if not job.engine.api.inspect_container(keeper)["State"]["Running"]:
        raise OSError("The output was lost before it could be read.")
    place = f"/output/{job.rules.output}"
    try:
        if not (folder / job.rules.output).exists():
            example = min(expected).removeprefix("output/")
            raise InputError(f"There is no regular file such as /output/{example}.")
        return job.rules.read(folder / job.rules.output, cases, name=place)
    except InputError as error:
        raise RunFailed(Reason.ANSWERS, str(error), str(container.log)) from error
