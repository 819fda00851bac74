"""Photos on disk, decoded and prepared ahead of the network."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from snellen_baselines.portable.hardware import ahead
from snellen_baselines.portable.preprocessing import Pixels, prepare
from snellen_baselines.portable.recipe import Preprocessing
from snellen_evaluator.cases import Size
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.images import decode, find_images


def photos_in(folder: Path, exclude: Iterable[str] = ()) -> dict[str, Path]:
    if files := find_images([folder], exclude):
        return files
    raise InputError(f"{folder} holds no images.")


def read_frame(path: Path) -> Pixels:
    return decode(path.read_bytes(), str(path))


def read_photos(paths: Iterable[Path], settings: Preprocessing) -> Iterator[tuple[Size, Pixels]]:
    """Each photo's own size, and its prepared pixels."""

    def read(path: Path) -> tuple[Size, Pixels]:
        frame = read_frame(path)
        return (frame.shape[0], frame.shape[1]), prepare(frame, settings)

    return ahead(read, paths, limit=128)
