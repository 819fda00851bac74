"""A linear model on hand-made features. Its weights file says which task it was fitted for."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def smooth(plane: Array, radius: int) -> Array:
    width = 2 * radius + 1
    for _ in range(2):
        sums = np.pad(plane, ((radius + 1, radius), (0, 0)), mode="edge").cumsum(0, np.float32)
        plane = ((sums[width:] - sums[:-width]) / width).T
    return plane


def photo_features(image: Array) -> Array:
    """From the plainest to the most telling, so that a model's skill is how many it uses."""
    blue, green, red = np.moveaxis(image.astype(np.float32) + 1, 2, 0)
    y, x = np.mgrid[-1 : 1 : len(image) * 1j, -1 : 1 : image.shape[1] * 1j]
    radius, yellow, pale = np.hypot(x, y), green / red, blue / red
    retina, by_disc = radius < 0.9, np.hypot(np.abs(x) - 0.48, y) < 0.22
    rim = retina & (radius > 0.7)
    return np.array(
        [
            green[retina].mean(),
            red[retina].std(),
            np.abs(red - smooth(red, 3))[rim].mean(),
            yellow[radius < 0.4].mean() - yellow[rim].mean(),
            (pale > 0.9)[by_disc].mean(),
            np.sqrt((pale > 0.75)[(radius > 0.3) & retina & ~by_disc].mean()),
            np.sqrt((pale > 0.75)[radius < 0.2].mean()),
            np.sqrt((pale > 0.9)[by_disc].mean()),
        ]
    )


def pixel_features(image: Array) -> Array:
    planes = np.moveaxis(image.astype(np.float32) / 255, 2, 0)
    y, x = np.mgrid[-1 : 1 : len(image) * 1j, -1 : 1 : image.shape[1] * 1j]
    near, around = ([smooth(plane, radius) for plane in planes] for radius in (1, 18))
    contrast = [a - b for a, b in zip(near, around, strict=True)]
    squares = [a * b for a, b in zip(contrast, contrast[1:] + contrast[:1], strict=True)]
    stacked = [(x * x + y * y) ** 2, *near, *contrast, *planes, *squares, contrast[1] ** 2]
    return np.stack(stacked, axis=-1, dtype=np.float32)


class model:
    def load(self, dir_path: str) -> None:
        self.weights = dict(np.load(Path(dir_path, "weights.npz")))

    def predict(self, input_image: Array, *asked: Any) -> Any:
        if len(asked) == 2:
            return 255 * (self._linear(asked[0], pixel_features(input_image))[..., 0] > 0)
        output = self._linear("photo", photo_features(input_image))
        if len(output) == 1:
            return float(output[0])
        odds = np.exp(output - output.max())
        return odds / odds.sum()

    def _linear(self, name: str, features: Array) -> Array:
        weights = self.weights[name]
        return np.asarray(features[..., : len(weights) - 1] @ weights[1:] + weights[0])
