"""Puts a task's kit together."""

import inspect
import io
import site
import sys
import zipfile
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import yaml
from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string

from snellen_evaluator.challenge.spec import Access
from snellen_evaluator.sandbox import entrypoint
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Dataset, Task
from snellen_platform.starters import sample
from snellen_platform.work import blobs

MODEL_HEAD = '''"""A model that runs, and knows nothing. Put yours in `load` and `predict`."""

import json
from pathlib import Path
from typing import Any

import numpy as np


'''


def kit_response(request: HttpRequest, viewer: Viewer, slug: str) -> FileResponse:
    task = get_object_or_404(viewer.challenge.tasks, slug=slug)
    if not viewer.may_download(Dataset(access=Access.PUBLIC)):
        raise Http404
    name = f"{viewer.challenge.slug}-{task.slug}-kit"
    address = settings.SNELLEN_URL or request.build_absolute_uri("/").rstrip("/")
    files = _files(task, address)
    kit = _zipped({f"{name}/{place}": data for place, data in files.items()})
    return FileResponse(io.BytesIO(kit), as_attachment=True, filename=f"{name}.zip")


def _files(task: Task, address: str) -> dict[str, bytes]:
    dataset, rules = sample.source_of(task), task.rules.model_dump_json(indent=2)
    context = {
        "task": task,
        "address": address,
        "dataset": dataset,
        "image": settings.SNELLEN_RUNTIME_IMAGE,
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "packages": () if settings.SNELLEN_RUNTIME_IMAGE else installed(),
    }
    files = {
        name: render_to_string(f"starters/{name}", context).encode()
        for name in ("README.md", "Dockerfile", "packages.txt")
    }
    code = MODEL_HEAD + inspect.getsource(task.rules.starter)
    bundle = {"model.py": code.encode(), "task.json": rules.encode()}
    files |= {f"bundle/{name}": data for name, data in bundle.items()}
    files["bundle.zip"] = _zipped(bundle)
    files["entrypoint.py"] = Path(entrypoint.__file__).read_bytes()
    files["challenge.yaml"] = _definition(task)
    if dataset and dataset.truth:
        key = ("sample", dataset.truth.digest, dataset.access, rules, task.patient_fields)
        stored = blobs.derived(key, lambda: _zipped(sample.files_of(dataset)))
        with zipfile.ZipFile(io.BytesIO(stored)) as archive:
            files |= {f"sample/{name}": archive.read(name) for name in archive.namelist()}
    return files


@cache
def installed() -> list[str]:
    """What a bundle can import by default: its isolated Python sees only site-packages."""
    found = {f"{each.name}=={each.version}" for each in distributions(path=site.getsitepackages())}
    return sorted((line for line in found if not line.startswith("snellen==")), key=str.lower)


def _definition(task: Task) -> bytes:
    """As much of a challenge.yaml as `snellen check` reads."""
    own = {
        **task.rules.model_dump(mode="json"),
        "patient_fields": task.patient_fields,
        "limits": task.limits.model_dump(),
        "datasets": {"sample": {}},
    }
    whole = {"slug": task.challenge.slug, "title": task.challenge.title, "tasks": {task.slug: own}}
    return yaml.safe_dump(whole, sort_keys=False, allow_unicode=True).encode()


def _zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            # Docker copies the mode, and a container does not run as the files' owner.
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data)
    return buffer.getvalue()
