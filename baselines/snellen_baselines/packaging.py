"""A finished run as a submission: an MMAC bundle, or a Docker build context."""

import shutil
import sys
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

from snellen_baselines import portable
from snellen_baselines.portable.design import DESIGN_FILE, WEIGHTS_FILE
from snellen_baselines.runs import replacing, require_finished
from snellen_evaluator.errors import InputError
from snellen_evaluator.sandbox import entrypoint

# What the copy of `portable` is called in a submission.
PACKAGE = "baseline"
MODEL = f"from {PACKAGE}.submission import model  # noqa: F401\n"
DOCKERFILE = f"""ARG BASE=python:{sys.version_info.major}.{sys.version_info.minor}-slim
FROM $BASE
COPY requirements.txt /model/
RUN python3 -m pip install --no-cache-dir -r /model/requirements.txt
COPY . /model
RUN chmod -R a+rX /model
ENTRYPOINT ["python3", "/model/entrypoint.py"]
"""
REQUIREMENTS = (
    "numpy",
    "opencv-python-headless",
    "pillow",
    "pydantic",
    "safetensors",
    "segmentation-models-pytorch",
    "timm",
    "torch",
    "torchvision",
)


def package_bundle(run: Path, out: Path) -> None:
    files = _model_files(run)
    if out.suffix != ".zip" or out.is_dir():
        raise InputError(f"A bundle is a zip file, so {out} must be one, ending in .zip.")
    # Uncompressed, since weights hardly shrink.
    with replacing(out) as temporary, ZipFile(temporary, "w", strict_timestamps=False) as bundle:
        bundle.writestr("model.py", MODEL)
        for name, path in files.items():
            bundle.write(path, name)


def package_context(run: Path, out: Path) -> None:
    files = _model_files(run) | {"entrypoint.py": Path(entrypoint.__file__)}
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is in use. A build context needs a new or empty folder.")
    for name, path in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, out / name)
    # A local label such as +cpu names a build that the package index does not have.
    pins = "".join(f"{name}=={version(name).partition('+')[0]}\n" for name in REQUIREMENTS)
    for name, text in {
        "Dockerfile": DOCKERFILE,
        "model.py": MODEL,
        "requirements.txt": pins,
    }.items():
        (out / name).write_text(text, encoding="utf-8")


def _model_files(run: Path) -> dict[str, Path]:
    require_finished(run)
    code = Path(portable.__file__).parent
    return {
        **{f"{PACKAGE}/{p.relative_to(code).as_posix()}": p for p in sorted(code.rglob("*.py"))},
        DESIGN_FILE: run / DESIGN_FILE,
        WEIGHTS_FILE: run / WEIGHTS_FILE,
    }
