"""A team's container image: it starts once, reads /input and writes /output."""

import json
import shutil
import tarfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from snellen_evaluator.cases import Case
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.saving import whole_file
from snellen_evaluator.sandbox.container import Container, Launch, contained, created
from snellen_evaluator.sandbox.frames import pngs
from snellen_evaluator.sandbox.image_store import loaded
from snellen_evaluator.sandbox.job import Job, Outcome
from snellen_evaluator.sandbox.reasons import Reason, RunFailed
from snellen_evaluator.sandbox.runtime import find_runtime


@contextmanager
def run_image(job: Job, path: Path) -> Iterator[Outcome]:
    aliased = [replace(case, image=job.photos.aliases[case.image]) for case in job.cases]
    with ExitStack() as stack:
        tag, volumes = stack.enter_context(loaded(job, path))
        volume, keeper = stack.enter_context(_output(job))
        launch = Launch(
            tag,
            mounts={"/input": _brief(job), "/input/images": stack.enter_context(pngs(job))},
            volumes={"/output": volume},
            writable=volumes,
            gpu=job.engine.gives_gpu(job.limits.gpu, to_bundle=False),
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


@contextmanager
def _archive(job: Job, keeper: str) -> Iterator[tarfile.TarFile]:
    """The SDK's own stream cannot be closed, and the engine locks a container while it sends."""
    api = job.engine.api
    url = f"{api.base_url}/v{api.api_version}/containers/{keeper}/archive?path=/output"
    plain = {"Accept-Encoding": "identity"}
    with api.get(url, headers=plain, stream=True, timeout=api.timeout) as reply:
        reply.raise_for_status()
        with tarfile.open(fileobj=reply.raw, mode="r|", bufsize=1 << 16) as tar:
            yield tar


def _collect(job: Job, container: Container, keeper: str, cases: list[Case]) -> Any:
    """Copy out the expected regular files. The archive is never extracted."""
    folder, room = job.folder("output"), job.limits.output_mb << 20
    expected = {f"output/{name}" for name in job.rules.output_files(cases)}
    with _archive(job, keeper) as tar:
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
