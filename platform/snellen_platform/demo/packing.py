"""Packs a model as a bundle, or as a container image that needs no registry."""

import hashlib
import io
import json
import platform
import re
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from snellen_evaluator.sandbox import entrypoint

Files = Mapping[str, bytes]

# This machine's files go under it, since /tmp, where some may be, is covered in a container.
_HOST = "host"

# Imports what the entry point will, and lists the files that this took.
_PROBE = """
import csv, importlib, io, json, pathlib, sys, zipfile, encodings.cp437, numpy.typing, PIL.Image
PIL.Image.preinit()
numpy.savez(io.BytesIO(), numpy.pad(numpy.zeros(1), 1))
files = [getattr(m, "__file__", None) for m in list(sys.modules.values())]
print(json.dumps([list(filter(None, files)), sys.path]))
"""


def write_bundle(path: Path, files: Files) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def write_python_image(path: Path, files: Files) -> Path:
    """The bundle's files, on as much of this machine's Python as they need."""
    runtime, search_path = _python()
    app = {"entrypoint.py": Path(entrypoint.__file__).read_bytes(), **files}
    settings = {
        "Entrypoint": ["/python", "-S", "/app/entrypoint.py"],
        "Env": [
            f"PYTHONHOME=/{_HOST}{sys.base_prefix}",
            f"PYTHONPATH={search_path}",
            "LD_LIBRARY_PATH=/libs",
        ],
    }
    return write_image(
        path, [runtime, tar({f"app/{n}": data for n, data in app.items()})], settings
    )


def write_image(path: Path, layers: list[bytes], settings: Mapping[str, Any]) -> Path:
    """In the layout of `docker save`."""
    config = {
        "os": "linux",
        "architecture": "arm64" if platform.machine() in ("aarch64", "arm64") else "amd64",
        "config": settings,
        "rootfs": {
            "type": "layers",
            "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}" for layer in layers],
        },
    }
    named = {f"{number}/layer.tar": layer for number, layer in enumerate(layers)}
    manifest = [{"Config": "config.json", "RepoTags": ["model:latest"], "Layers": list(named)}]
    documents = {"manifest.json": manifest, "config.json": config}
    path.write_bytes(tar({name: json.dumps(d).encode() for name, d in documents.items()} | named))
    return path


def tar(files: Files) -> bytes:
    buffer = io.BytesIO()
    folders = {str(parent) for name in files for parent in Path(name).parents} - {"."}
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in (*sorted(folders), *files):
            entry = tarfile.TarInfo(name)
            entry.type = tarfile.DIRTYPE if name in folders else tarfile.REGTYPE
            entry.mode, entry.size = 0o755, len(files.get(name, b""))
            archive.addfile(entry, io.BytesIO(files.get(name, b"")))
    return buffer.getvalue()


@cache
def _python() -> tuple[bytes, str]:
    modules, search_path = json.loads(subprocess.check_output([sys.executable, "-Ic", _PROBE]))
    search_path = [f"/{_HOST}{folder}" for folder in search_path]
    binaries = [sys.executable, *(name for name in modules if name.endswith(".so"))]
    linked = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    places = {_HOST + name: name for name in modules} | {"python": sys.executable}
    places |= {f"libs/{name}": at for name, at in re.findall(r"^\s(\S+) => (/.+) \(", linked, re.M)}
    places |= {loader[1:]: loader for loader in re.findall(r"^\s(/\S+) \(", linked, re.M)}
    return tar({place: Path(at).read_bytes() for place, at in places.items()}), ":".join(
        search_path
    )
