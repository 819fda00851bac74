"""Which of the three forms of submission a file is, going by its content."""

from enum import StrEnum
from pathlib import Path, PurePosixPath

from snellen_evaluator.errors import InputError, some
from snellen_evaluator.files.archives import Archive, open_zip
from snellen_evaluator.files.images import SUFFIXES

COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ\0": "xz", b"\x28\xb5\x2f\xfd": "zstd"}


class Form(StrEnum):
    BUNDLE = "bundle"
    IMAGE = "image"
    PREDICTIONS = "predictions"

    @property
    def text(self) -> str:
        return {"bundle": "code bundle", "image": "container image"}.get(self, "prediction file")


def form_of(path: Path, *, name: str = "") -> Form:
    name = name or path.name
    if path.is_dir():
        if (path / "model.py").exists():
            raise InputError(f"{name} is a folder. Zip it, as you would to submit it.")
        return Form.PREDICTIONS
    with path.open("rb") as file:
        head = file.read(512)
    if not head:
        raise InputError(f"{name} is empty.")
    if compression(head) or head[257:262] == b"ustar":
        return Form.IMAGE
    if head.startswith((b"Rar!", b"7z\xbc\xaf")):
        raise InputError(f"{name} is a RAR or 7z archive. Make a zip instead.")
    if not head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return Form.PREDICTIONS
    with open_zip(path, name=name) as archive:
        suffixes = {inner.suffix.lower() for inner in archive.files}
        has_model = any(inner.name == "model.py" for inner in archive.files)
        if has_model or (".py" in suffixes and suffixes.isdisjoint(SUFFIXES)):
            bundle_root(archive)
            return Form.BUNDLE
    return Form.PREDICTIONS


def compression(head: bytes) -> str | None:
    return next((name for magic, name in COMPRESSIONS.items() if head.startswith(magic)), None)


def bundle_root(archive: Archive) -> PurePosixPath:
    """The folder of the outermost model.py."""
    models = [path for path in archive.files if path.name == "model.py"]
    if not models:
        code = some(str(path) for path in archive.files if path.suffix.lower() == ".py")
        raise InputError(f"{archive.name} has no model.py, only {code}. Rename your main file.")
    depth = min(len(path.parts) for path in models)
    outermost = [path for path in models if len(path.parts) == depth]
    if len(outermost) > 1:
        raise InputError(
            f"{archive.name} holds several models: {some(map(str, outermost))}. Zip only one."
        )
    return outermost[0].parent
