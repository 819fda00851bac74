"""Folders and zips of masks: which file is which lesion of which image."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from snellen_evaluator.cases import Size
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.archives import is_debris, open_zip
from snellen_evaluator.files.images import SUFFIXES, image_id
from snellen_evaluator.files.masks import Mask, decode_mask

MAX_MASK_BYTES = 400 << 20
_MASK_SUFFIXES = (*SUFFIXES, ".gif")
_NUMBERING = re.compile(r"^(\d+|[A-Za-z])[.)]\s*")
_NAME_SUFFIX = re.compile(r"(?<=.)[_-][A-Za-z][A-Za-z0-9]*$")


@dataclass(frozen=True)
class MaskFile:
    name: str  # For messages.
    path: PurePosixPath
    length: int
    read: Callable[[], bytes]

    @property
    def stem(self) -> str:
        name = self.path.name
        return name[:-4] if name.lower().endswith(".gif") else image_id(name)

    def decode(self, size: Size | None = None) -> Mask:
        # No format needs more than four channels of 32 bits, and room for its metadata.
        limit = min(16 * size[0] * size[1] + (4 << 20), MAX_MASK_BYTES) if size else MAX_MASK_BYTES
        if self.length > limit:
            raise InputError(f"{self.name} is too large a file for this mask. Save it as PNG.")
        return decode_mask(self.read(), self.name, size)


@contextmanager
def open_masks(path: Path, name: str = "") -> Iterator[list[MaskFile]]:
    """Every picture in a folder or zip, at any depth."""
    name = name or path.name
    if path.is_dir():
        inner = {PurePosixPath(file.relative_to(path).as_posix()): file for file in path.rglob("*")}
        yield [
            MaskFile(f"{name}: {at}", at, file.stat().st_size, file.read_bytes)
            for at, file in sorted(inner.items())
            if _is_mask(at) and file.is_file()
        ]
    elif path.is_file():
        with open_zip(path, name=name) as archive:
            # The wrapper stays in the path, since it may be the only lesion's folder.
            yield [
                MaskFile(
                    f"{name}: {archive.wrapper / at}",
                    archive.wrapper / at,
                    info.file_size,
                    partial(archive.read, at),
                )
                for at, info in sorted(archive.files.items())
                if _is_mask(at)
            ]
    else:
        raise InputError(f"{name} does not exist. Give a folder or zip of masks.")


def _is_mask(path: PurePosixPath) -> bool:
    hidden = any(part.startswith(".") for part in path.parts[:-1])
    return path.suffix.lower() in _MASK_SUFFIXES and not hidden and not is_debris(path)


def lesion_name(folder: str) -> str:
    """`3. Hard Exudates` is Hard_Exudates."""
    return re.sub(r"\s+", "_", _NUMBERING.sub("", folder).strip()) or folder


def lesion_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", lesion_name(name)).casefold()


def by_lesion(
    files: Sequence[MaskFile], lesions: Sequence[str]
) -> tuple[dict[str, list[MaskFile]], list[MaskFile]]:
    """The files in each lesion's folder, and those in none."""
    declared = {lesion_key(lesion): lesion for lesion in lesions}
    owner = {}
    for folder in {file.path.parent for file in files}:
        named = (declared.get(lesion_key(part)) for part in reversed(folder.parts))
        owner[folder] = next(filter(None, named), None)
    groups: dict[str | None, list[MaskFile]] = {}
    for file in files:
        groups.setdefault(owner[file.path.parent], []).append(file)
    return {lesion: found for lesion, found in groups.items() if lesion}, groups.get(None, [])


def image_ids(files: Sequence[MaskFile], known: Collection[str]) -> list[str]:
    """Each file's image. A suffix that all names share is dropped, unless `known` ids have it."""
    forms = [[file.stem for file in files]]
    while files and (match := _NAME_SUFFIX.search(forms[-1][0])):
        if not all(stem.endswith(match[0]) for stem in forms[-1]):
            break
        forms.append([stem.removesuffix(match[0]) for stem in forms[-1]])
    recognised = (form for form in forms if any(stem in known for stem in form))
    return next(recognised, forms[:2][-1])
