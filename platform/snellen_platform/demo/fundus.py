"""Draws synthetic fundus photos. What each shows follows from its labels, with noise."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

SIZE = 256
Plane = NDArray[Any]
_Y, _X = (np.mgrid[:SIZE, :SIZE] / (SIZE / 2) - 1).astype(np.float32)
_RADIUS = np.hypot(_X, _Y)
# In BGR.
_LESION_COLOURS = {
    "Lacquer_Cracks": (120, 205, 240),
    "Choroidal_Neovascularization": (105, 120, 125),
    "Fuchs_Spot": (30, 35, 55),
}


@dataclass(frozen=True)
class Eye:
    refraction: float
    # The grade is its whole part, so neighbouring grades shade into each other.
    severity: float
    is_left: bool

    @property
    def grade(self) -> int:
        return int(np.clip(self.severity, 0, 4))


def patient_eyes(rng: np.random.Generator) -> list[Eye]:
    """A patient's two eyes are much alike, which is why intervals resample patients."""
    refraction, frailty = rng.uniform(-10, 1.5), rng.normal(0, 0.8)
    eyes = []
    for is_left in (False, True):
        own = round((refraction + rng.normal(0, 0.5)) * 8) / 8
        eyes.append(Eye(own, 0.6 - 0.38 * own + frailty + rng.normal(0, 0.3), is_left))
    return eyes


def draw(eye: Eye, rng: np.random.Generator, lesion: str = "") -> tuple[Plane, Plane]:
    """A BGR photo, and the lesion's 0/255 mask."""
    seen = eye.severity + rng.normal(0, 0.15)
    disc = (0.55 + rng.normal(0, 0.02), rng.normal(0, 0.03))
    photo = np.tile(np.array((40, 85, 190)) + rng.normal(0, 4, 3), (SIZE, SIZE, 1)).astype(
        np.float32
    )
    _paint(photo, (20, 50, 135), 0.6 * _blob((0, 0), 0.2, soft=0.2))
    stripes = np.abs(_texture(rng, 2.0)) < 0.35
    _paint(photo, (60, 120, 235), _blur(stripes, 0.8) * np.clip(0.45 * seen - 0.1, 0, 0.6))
    _paint(
        photo, (110, 185, 235), _blob((0.25, 0), 0.5, soft=0.3) * np.clip(0.5 * seen - 0.8, 0, 0.6)
    )
    for _ in range(int(np.clip(4 * seen - 10.5, 0, 4))):
        _paint(photo, (205, 225, 240), _blob(_around(rng, 0.38, 0.6), rng.uniform(0.06, 0.1)))
    if seen > 3.9:
        _paint(photo, (205, 225, 240), _blob(_around(rng, 0, 0.04), min(0.22, 0.3 * seen - 1.07)))
    crescent = 0.012 * max(0, 2.5 - eye.refraction + rng.normal(0, 0.7))
    _paint(photo, (190, 190, 195), _blob((disc[0] - crescent / 2, disc[1]), 0.1 + crescent / 2))
    _paint(photo, (120, 200, 252), _blob(disc, 0.1))
    _paint(photo, (25, 35, 125), 0.85 * _vessels(rng, disc))
    mask = _lesion(rng, lesion)
    if lesion:
        _paint(photo, _LESION_COLOURS[lesion], _blur(mask, 0.9) * rng.uniform(0.35, 0.85))
    light = rng.uniform(0.9, 1.05) * (1 - 0.45 * _RADIUS**2)
    photo = photo * light[..., None] + 3 * rng.standard_normal(photo.shape, np.float32)
    photo *= (_RADIUS < 0.97)[..., None]
    side = slice(None, None, -1 if eye.is_left else 1)
    return photo.clip(0, 255).astype(np.uint8)[:, side], mask[:, side] * 255


def _paint(photo: Plane, colour: tuple[int, int, int], cover: Plane) -> None:
    photo += (np.array(colour, np.float32) - photo) * cover[..., None]


def _blob(centre: tuple[float, float], radius: float, soft: float = 0.012) -> Plane:
    distance = np.hypot(_X - centre[0], _Y - centre[1])
    return np.asarray(np.clip((radius - distance) / soft + 0.5, 0, 1))


def _around(rng: np.random.Generator, least: float, most: float) -> tuple[float, float]:
    """A place near the fovea, away from the disc."""
    angle, distance = rng.uniform(0.9, 2 * np.pi - 0.9), rng.uniform(least, most)
    return distance * np.cos(angle), distance * np.sin(angle)


def _blur(plane: Plane, sigma: float) -> Plane:
    return cv2.GaussianBlur(plane.astype(np.float32), (0, 0), sigma)


def _texture(rng: np.random.Generator, sigma: float) -> Plane:
    plane = _blur(rng.standard_normal((SIZE, SIZE), np.float32), sigma)
    return np.asarray(plane / plane.std())


def _line(plane: Plane, x: Plane, y: Plane, width: int) -> None:
    points = ((np.column_stack([x, y]) + 1) * SIZE / 2).astype(np.int32)
    cv2.polylines(plane, [points], False, (1,), width)


def _vessels(rng: np.random.Generator, disc: tuple[float, float]) -> Plane:
    plane, along = np.zeros((SIZE, SIZE), np.uint8), np.linspace(0, 1, 30)
    for up in (-1, 1):
        for reach, height, width in ((-1.4, 0.6, 2), (-0.9, 0.9, 1), (-0.8, 0.3, 1), (0.4, 0.5, 2)):
            wobble = 0.015 * np.sin(along * rng.uniform(8, 16))
            rise = up * height * rng.uniform(0.85, 1.15) * np.sin(1.9 * along)
            _line(plane, disc[0] + reach * along**1.8, disc[1] + rise + wobble, width)
    return _blur(plane, 0.6)


def _lesion(rng: np.random.Generator, lesion: str) -> Plane:
    mask = np.zeros((SIZE, SIZE), np.uint8)
    if lesion == "Lacquer_Cracks":
        for _ in range(rng.integers(1, 4)):
            heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.35, 12).cumsum()
            x, y = _around(rng, 0.05, 0.25)
            _line(
                mask, x + 0.025 * np.cos(heading).cumsum(), y + 0.025 * np.sin(heading).cumsum(), 2
            )
    elif lesion:
        blob = _blob(_around(rng, 0, 0.2), rng.uniform(0.05, 0.12), soft=0.1)
        mask[(blob > 0) & (blob + 0.15 * _texture(rng, 4) > 0.5)] = 1
    return mask
