"""What is kept of a photo once it has been decoded: its size, and how to know it again."""

import hashlib
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from snellen_evaluator.cases import Size
from snellen_evaluator.errors import InputError, some
from snellen_evaluator.files.images import decode
from snellen_evaluator.files.lookalikes import sketch
from snellen_evaluator.progress import Track, untracked


@dataclass(frozen=True)
class Photo:
    size: Size
    # Of the decoded pixels, so that it is the same in any lossless format.
    fingerprint: str
    sketch: bytes


def look_at(
    files: Mapping[str, Path], description: str, track: Track, seen: Mapping[Path, Photo] = {}
) -> dict[str, Photo]:
    """Those that can be read."""

    def look(path: Path) -> Photo | None:
        if path in seen:
            return seen[path]
        try:
            pixels = decode(path.read_bytes())
        except (InputError, OSError):
            return None
        digest, size = hashlib.sha256(pixels.data), (pixels.shape[0], pixels.shape[1])
        return Photo(size, digest.hexdigest(), sketch(pixels, digest.digest()))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        looks = track(pool.map(look, files.values()), description, len(files))
        return {image: photo for image, photo in zip(files, looks, strict=True) if photo}


def readable(files: Mapping[str, Path]) -> dict[str, Photo]:
    """As `look_at`, where all must be."""
    photos = look_at(files, "", untracked)
    if unreadable := [str(path) for image, path in files.items() if image not in photos]:
        raise InputError(f"These are not readable images: {some(unreadable)}.")
    return photos


def sketches(photos: Mapping[str, Photo]) -> dict[str, bytes]:
    return {image: photo.sketch for image, photo in photos.items()}
