"""Finding and decoding photos."""

import io
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from snellen_evaluator.errors import InputError, some
from snellen_evaluator.files.archives import is_debris

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
MAX_PIXELS = 80_000_000


def image_id(name: str) -> str:
    """A file name without its folder or image extension. Other dots are part of the id."""
    name = name.strip().replace("\\", "/").rpartition("/")[2]
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name


def list_images(folders: Iterable[Path], exclude: Iterable[str] = ()) -> dict[str, list[Path]]:
    """Every image file at any depth, by sorted id."""
    excluded = {image_id(name) for name in exclude}
    found: dict[str, list[Path]] = {}
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder of images.")
        for path in sorted(folder.rglob("*")):
            if path.suffix.lower() in SUFFIXES and not is_debris(path.relative_to(folder)):
                found.setdefault(image_id(path.name), []).append(path)
    return {image: found[image] for image in sorted(found) if image not in excluded}


def find_images(folders: Iterable[Path], exclude: Iterable[str] = ()) -> dict[str, Path]:
    """As `list_images`, where each id must name one file."""
    found = list_images(folders, exclude)
    for image, paths in found.items():
        if len(paths) > 1:
            raise InputError(f"Several images are called {image}: {some(map(str, paths))}.")
    return {image: paths[0] for image, paths in found.items()}


@cache
def _reuse_freed_memory() -> None:
    """glibc returns any block larger than the largest yet freed, and faults it in again.

    That is a fifth of a photo's decoding. See M_MMAP_THRESHOLD in mallopt(3).
    """
    import numpy as np

    np.empty(31 << 20, np.uint8)


def decode(data: bytes, name: str = "The file") -> "NDArray[np.uint8]":
    """BGR pixels, exactly as `cv2.imread(path, 1)` gives them."""
    import cv2
    import numpy as np
    from PIL import Image

    _reuse_freed_memory()
    too_large = InputError(f"{name} has more than {MAX_PIXELS:,} pixels.")
    unreadable = InputError(f"{name} is not a readable image.")
    # OpenCV cannot tell a size without decoding.
    try:
        with Image.open(io.BytesIO(data)) as header:
            if header.width * header.height > MAX_PIXELS:
                raise too_large
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, cv2.error):
        raise unreadable from None
    if pixels is None:
        raise unreadable
    return np.asarray(pixels, np.uint8)
