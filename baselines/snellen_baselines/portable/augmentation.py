"""Random views of a prepared photo."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from .preprocessing import Pixels
from .recipe import Recipe

# Maps each pixel of a view to its place in the photo.
View = NDArray[np.float64]


def random_view(
    recipe: Recipe, rng: np.random.Generator, *, middle: NDArray[np.float64], extent: View
) -> View:
    """A window of `extent` (width, height) round `middle` (x, y), mirrored half of the time."""
    angle = rng.uniform(0, math.tau) if recipe.rotate else 0
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    linear = turn * extent * (rng.choice((-1, 1)), 1) / recipe.crop
    return np.column_stack([linear, middle - linear.sum(axis=1) * (recipe.crop - 1) / 2])


def random_resized_crop(recipe: Recipe, rng: np.random.Generator) -> View:
    area = rng.uniform(recipe.least_area, 1)
    # The usual limit of 4:3, or less where a window of this area would not fit.
    stretch = min(4 / 3, 1 / area) ** rng.uniform(-1, 1)
    extent = recipe.size * np.sqrt([area * stretch, area / stretch])
    middle = (recipe.size - 1) / 2 + (recipe.size - extent) * rng.uniform(-0.5, 0.5, 2)
    return random_view(recipe, rng, middle=middle, extent=extent)


def look(picture: Pixels, view: View, side: int) -> Pixels:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    # A fundus photo's corner is its surround, which is what lies beyond its edge too.
    surround = np.atleast_1d(picture[0, 0]).tolist()
    seen = cv2.warpAffine(picture, view, (side, side), flags=flags, borderValue=surround)
    return np.asarray(seen, np.uint8)


def recolour(photo: Pixels, strength: float, rng: np.random.Generator) -> Pixels:
    """Change the contrast, the brightness and, less, the balance of the colours."""
    if not strength:
        return photo
    contrast = 1 + strength * (rng.uniform(-1, 1) + rng.uniform(-0.3, 0.3, 3))
    brightness = 64 * strength * rng.uniform(-1, 1)
    table = (np.arange(256)[:, None, None] - 128) * contrast + 128 + brightness
    return np.asarray(cv2.LUT(photo, table.clip(0, 255).round().astype(np.uint8)), np.uint8)
