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
from statistics import median
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt

from snellen_evaluator.cases import Case
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.archives import open_zip
from snellen_evaluator.sandbox.container import Container, Launch, contained
from snellen_evaluator.sandbox.driver import END
from snellen_evaluator.sandbox.forms import bundle_root
from snellen_evaluator.sandbox.frames import Frames, frames
from snellen_evaluator.sandbox.job import Job, Outcome
from snellen_evaluator.sandbox.reasons import Reason, Refused
from snellen_evaluator.sandbox.runtime import find_runtime
from snellen_evaluator.sandbox.streams import ChunkReader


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
            gpu=job.engine.gives_gpu(job.limits.gpu, to_bundle=True),
        )

        def check() -> None:
            job.check()
            decoded.check()

        with contained(job, launch, check) as container:
            stream = _Stream(job, container, decoded)
            try:
                answers = stream.answers()
            except InputError as error:
                raise container.failure(Reason.ANSWERS, str(error)) from error
            yield Outcome(
                cases=job.cases[: len(stream.lines)],
                answers=answers,
                seconds=sum(stream.seconds),
                startup=max(0, stream.seconds[0] - median(stream.seconds)),
                log=str(container.log).replace(END, ""),
                runtime=runtime.name,
                used_gpu=launch.gpu,
            )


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


class _Enough(Exception):
    pass


class _Stream:
    """The driver's answers, each checked as it comes so that a bad model fails at once."""

    def __init__(self, job: Job, container: Container, decoded: Frames) -> None:
        self._job, self._container, self._decoded = job, container, decoded
        self.lines: list[bytes] = []
        self.seconds: list[float] = []

    def answers(self) -> Any:
        rules, cases = self._job.rules, self._job.cases
        try:
            answers = rules.from_returns(self._returns(cases), cases)
        except _Enough:
            return rules.from_returns(map(_array, self.lines, cases), cases[: len(self.lines)])
        # The log travels apart from the answers, and may be behind them.
        self._container.read_log_until(END.encode())
        return answers

    def _returns(self, cases: list[Case]) -> Iterator[NDArray[Any]]:
        job, container = self._job, self._container
        printed = io.BufferedReader(ChunkReader(container.stdout()), 1 << 16)
        previous, room = container.started, job.limits.output_mb << 20
        for done, case in enumerate(cases, 1):
            self._decoded.reach(case.image)
            line = printed.readline(longest := 2 * _most_bytes(case))
            if not line.endswith(b"\n") and len(line) < longest:
                container.wait()
                raise InputError(f"The model ended after {done - 1:,} of {len(cases):,} cases.")
            now = time.monotonic()
            self.seconds.append(max(0, now - max(previous, self._decoded.ready_at(case.image))))
            self.lines.append(line)
            previous, room = now, room - len(line)
            if room < 0:
                raise container.failure(Reason.OUTPUT, f"The limit is {job.limits.output_mb:,} MB.")
            yield _array(line, case)
            if job.enough(done) and done < len(cases):
                raise _Enough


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
