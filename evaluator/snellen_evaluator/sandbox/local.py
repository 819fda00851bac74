"""A job on files at hand, for a team that tries its model before submitting it."""

import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from snellen_evaluator.cases import Truth
from snellen_evaluator.challenge.spec import TaskSpec
from snellen_evaluator.challenge.survey import mismatches
from snellen_evaluator.errors import refuse
from snellen_evaluator.files.photos import readable
from snellen_evaluator.sandbox.cache import Cache
from snellen_evaluator.sandbox.engine import Engine
from snellen_evaluator.sandbox.job import Job, questions
from snellen_evaluator.sandbox.photos import Photos


def local_photos(files: Mapping[str, Path]) -> Photos:
    sizes = {image: photo.size for image, photo in readable(files).items()}
    # A fixed order makes a check repeatable, and there is nothing to hide.
    return Photos("", "local", sizes, lambda image: files[image].read_bytes())


def local_job(
    task: TaskSpec,
    truth: Truth[Any],
    photos: Photos,
    scratch: Path,
    *,
    private: Sequence[Path],
    gpu: str | None = None,
) -> Job:
    refuse(list(mismatches(truth, photos.sizes.keys(), photos.sizes)))
    photos = replace(photos, sizes={case.image: photos.sizes[case.image] for case in truth.cases})
    engine = Engine.connect(
        owner="check",
        gpu=gpu,
        runtime_image=os.environ.get("SNELLEN_RUNTIME_IMAGE"),
        isolation=os.environ.get("SNELLEN_ISOLATION"),
    )
    return Job(
        name=secrets.token_hex(16),
        engine=engine,
        # Nothing is kept, so frames are decoded just ahead of the model.
        cache=Cache(scratch / "cache", 0),
        scratch=scratch / "job",
        rules=task.rules,
        limits=task.limits,
        photos=photos,
        questions=questions(truth, task.patient_fields, photos),
        private=private,
    )
