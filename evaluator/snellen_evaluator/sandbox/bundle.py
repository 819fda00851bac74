"""MMAC's code bundle: a zip with model.py, which our driver calls case by case."""

import base64
import io
import json
import math
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt

from snellen_evaluator.cases import Case
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.archives import open_zip
from snellen_evaluator.files.streams import ChunkReader
from snellen_evaluator.sandbox.container import Container, Launch, contained
from snellen_evaluator.sandbox.forms import bundle_root
from snellen_evaluator.sandbox.frames import Frames, frames
from snellen_evaluator.sandbox.job import Job, Outcome
from snellen_evaluator.sandbox.reasons import Reason, Refused
from snellen_evaluator.sandbox.runtime import find_runtime


class _Line(BaseModel):
    dtype: Literal["uint8", "float64"]
    shape: list[NonNegativeInt] = Field(max_length=8)
    data: str


@contextmanager
def run_bundle(job: Job, path: Path) -> Iterator[Outcome]:
    runtime = find_runtime(job.engine, job.private)
    with frames(job) as decoded:
        root = _unpack(path, job.folder("model"))
        launch = Launch(
            runtime.image,
            command=[
                runtime.python,
                "-I",
                "-X",
                "utf8",
                "-u",
                "/snellen/driver.py",
                "/snellen/plan",
            ],
            folder=str("/model" / root),
            mounts={
                **runtime.mounts,
                "/snellen": _brief(job, decoded),
                "/model": job.folder("model"),
                "/frames": decoded.folder,
            },
            covered=runtime.covered,
            gpu=job.wants_gpu and runtime.takes_gpu,
        )

        def check() -> None:
            job.check()
            decoded.check()

        with contained(job, launch, check) as container:
            clock = [0.0]
            try:
                returns = _returns(job, container, decoded, clock)
                answers = job.rules.from_returns(returns, job.cases)
            except InputError as error:
                raise container.failure(Reason.ANSWERS, str(error)) from error
            yield Outcome(answers, clock[0], str(container.log), runtime.name, launch.gpu)


def _unpack(path: Path, folder: Path) -> PurePosixPath:
    try:
        with open_zip(path, name="The bundle") as archive:
            root = bundle_root(archive)
            archive.extract(folder)
    except InputError as error:
        raise Refused(Reason.ARCHIVE, str(error)) from error
    for inner in folder.rglob("*"):
        inner.chmod(0o755)
    return root


def _brief(job: Job, decoded: Frames) -> Path:
    folder = job.folder("driver")
    plan = [
        {
            **decoded.places[question.case.image]._asdict(),
            "size": job.photos.sizes[question.case.image],
            "lesion": question.case.lesion,
            "patient": question.patient,
        }
        for question in job.questions
    ]
    (folder / "plan").write_text(json.dumps(plan))
    shutil.copyfile(Path(__file__).with_name("driver.py"), folder / "driver.py")
    for file in folder.iterdir():
        file.chmod(0o644)
    return folder


def _returns(
    job: Job, container: Container, decoded: Frames, clock: list[float]
) -> Iterator[NDArray[Any]]:
    lines = io.BufferedReader(ChunkReader(container.stdout()), 1 << 16)
    previous, room = container.started, job.limits.output_mb << 20
    for done, case in enumerate(job.cases, 1):
        decoded.reach(case.image)
        line = lines.readline(2 * _most_bytes(case))
        if not line.endswith(b"\n") and len(line) < 2 * _most_bytes(case):
            container.wait()
            raise InputError(f"The model ended after {done - 1:,} of {len(job.cases):,} cases.")
        now = time.monotonic()
        clock[0] += max(0, now - max(previous, decoded.ready_at(case.image)))
        previous, room = now, room - len(line)
        if room < 0:
            raise container.failure(Reason.OUTPUT, f"The limit is {job.limits.output_mb:,} MB.")
        job.progress(done)
        yield _array(line, case)


def _most_bytes(case: Case) -> int:
    """Room for any answer that could be right, and for most that deserve a precise message."""
    return (1 << 23) + 4 * 8 * math.prod(case.size or (0,))


def _array(line: bytes, case: Case) -> NDArray[Any]:
    try:
        sent = _Line.model_validate_json(line)
        data = zlib.decompressobj().decompress(base64.b64decode(sent.data), _most_bytes(case))
        return np.frombuffer(data, sent.dtype).reshape(sent.shape)
    except (ValueError, zlib.error):
        raise InputError(f"The answer for {case.image} is far too large, or garbled.") from None
