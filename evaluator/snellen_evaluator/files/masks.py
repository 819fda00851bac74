"""One binary mask: from a file or an array, and held in a few hundred bytes."""

import io
import struct
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.cases import Size
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.images import MAX_PIXELS

_FORMATS = ("PNG", "TIFF", "GIF", "BMP")


@dataclass(frozen=True)
class Mask:
    size: Size
    packed: bytes  # Deflated bits, each row padded to whole bytes.

    @classmethod
    def of(cls, pixels: NDArray[np.bool_]) -> "Mask":
        height, width = pixels.shape
        return cls((height, width), zlib.compress(np.packbits(pixels, axis=1).tobytes(), 1))

    def pixels(self) -> NDArray[np.bool_]:
        rows = np.frombuffer(zlib.decompress(self.packed), np.uint8).reshape(self.size[0], -1)
        return np.unpackbits(rows, axis=1, count=self.size[1]).view(np.bool_)

    def png(self) -> bytes:
        from PIL import Image

        file = io.BytesIO()
        image = Image.frombytes("1", self.size[::-1], zlib.decompress(self.packed))
        image.save(file, "PNG", compress_level=1)
        return file.getvalue()


def decode_mask(data: bytes, name: str, size: Size | None = None) -> Mask:
    """The header's size is checked before any pixel is decoded."""
    from PIL import Image

    too_large = InputError(f"{name} has more than {MAX_PIXELS:,} pixels.")
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            _check_size((image.height, image.width), size, name)
            if image.height * image.width > MAX_PIXELS:
                raise too_large
            if getattr(image, "is_animated", False):
                raise InputError(f"{name} has several pages. Save one mask per file.")
            if image.mode == "P":
                return Mask.of(_from_palette(np.asarray(image), image.getpalette() or [], name))
            values = np.asarray(image.convert("RGB") if image.mode == "CMYK" else image)
    except Image.DecompressionBombError:
        raise too_large from None
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        TypeError,
        IndexError,
        struct.error,
    ) as error:
        raise InputError(f"{name} is not a readable mask. Save it as PNG or TIFF.") from error
    return Mask.of(_foreground(values, name))


def array_mask(values: NDArray[Any], name: str, size: Size | None = None) -> Mask:
    """Height by width, with or without axes of length one or colour channels."""
    while values.ndim > 2 and len(values) == 1 and values.shape[:2] != size:
        values = values[0]
    is_picture = values.ndim == 2 or (values.ndim == 3 and values.shape[2] in (1, 3, 4))
    if not is_picture or not values.size or values.dtype.kind not in "biuf":
        raise InputError(
            f"{name} is {values.dtype} of shape {values.shape}. "
            "A mask is an array of numbers with the image's height and width."
        )
    _check_size((values.shape[0], values.shape[1]), size, name)
    return Mask.of(_foreground(values, name))


def _check_size(found: Size, size: Size | None, name: str) -> None:
    if size and found != size:
        raise InputError(
            f"{name} is {found[1]}x{found[0]} pixels, but its image is {size[1]}x{size[0]}. "
            "Resize it with nearest-neighbour interpolation."
        )


def _from_palette(indices: NDArray[np.uint8], palette: list[int], name: str) -> NDArray[np.bool_]:
    colours = np.zeros(768, np.uint8)
    colours[: len(palette)] = palette
    used = np.flatnonzero(np.bincount(indices.ravel()))
    is_foreground = np.zeros(256, np.bool_)
    is_foreground[used] = _foreground(colours.reshape(1, 256, 3)[:, used], name)[0]
    return is_foreground[indices]


def _foreground(values: NDArray[Any], name: str) -> NDArray[np.bool_]:
    if values.dtype == np.bool_ and values.ndim == 2:
        return values.view(np.uint8).astype(np.bool_)  # Pillow's true is 255.
    if values.ndim == 3:
        values = _brightest(values, name)
    foreground: NDArray[np.bool_] = values != 0
    top = values.max()
    # One level may be any (a colour's is), but a constant probability map is no mask.
    is_level = top == 0 or (1 <= top < np.inf)
    if not is_level or not np.array_equal(values == top, foreground if top else ~foreground):
        raise InputError(
            f"{name} has grey levels or several colours, so it is not a mask. "
            "Threshold it to 0 and 255, and do not smooth it when resizing."
        )
    return foreground


def _brightest(values: NDArray[Any], name: str) -> NDArray[Any]:
    """One plane in which black or transparent is 0."""
    planes = list(np.moveaxis(values, 2, 0))
    alpha = planes.pop() if len(planes) in (2, 4) else None
    plane: NDArray[Any] = planes[0]
    for other in planes[1:]:
        plane = np.maximum(plane, other)
    if alpha is None or alpha.min() == alpha.max():
        return plane
    if not plane.any():
        raise InputError(f"{name} is drawn in black on transparency. Draw the lesion in white.")
    return np.where(alpha > 0, plane, 0)
