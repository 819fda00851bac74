"""What this machine offers a worker."""

import os
import platform
import re
import shutil
import subprocess
from functools import cache as once
from pathlib import Path

from django.conf import settings

from snellen_evaluator.sandbox.cache import Cache
from snellen_evaluator.sandbox.engine import Engine
from snellen_evaluator.sandbox.runtime import find_runtime
from snellen_platform.work.models import Installation


def cache() -> Cache:
    return Cache(settings.SNELLEN_HOME / "cache", settings.SNELLEN_CACHE_BYTES)


def scratch_root() -> Path:
    """Holds one folder per running part, named after its lease."""
    return Path(settings.SNELLEN_HOME / "scratch")


def connect(gpu: str | None = None) -> Engine:
    """An engine that can run a model now. Raises EngineUnavailable."""
    engine = Engine.connect(
        owner=str(Installation.objects.get_or_create(pk=1)[0]),
        gpu=gpu,
        runtime_image=settings.SNELLEN_RUNTIME_IMAGE,
        isolation=settings.SNELLEN_ISOLATION,
    )
    find_runtime(engine, [settings.SNELLEN_HOME])
    return engine


@once
def gpus() -> dict[str, str]:
    """Each GPU's name, by its index."""
    if not shutil.which("nvidia-smi"):
        return {}
    query = ["nvidia-smi", "--query-gpu=index,name", "--format=csv,noheader"]
    return dict(
        re.findall(
            r"^(\d+), (.+)$", subprocess.run(query, capture_output=True, text=True).stdout, re.M
        )
    )


@once
def hardware(gpu: str | None) -> str:
    if gpu is not None:
        return gpus().get(gpu, f"GPU {gpu}")
    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.+)$", info.read_text() if info.exists() else "", re.M)
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores"
