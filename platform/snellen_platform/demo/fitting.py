"""Fits the demo teams' models, on the training set alone."""

import csv
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from snellen_evaluator.files.images import decode
from snellen_platform.demo.data import LESIONS
from snellen_platform.demo.team.model import Array, photo_features, pixel_features

Weights = dict[str, Array]


def grader(folder: Path, skill: int) -> Weights:
    """`skill` runs from 0 to 3, here and below."""
    features, grades = _photos(folder, "grades-train.csv", "grade")
    used = (2, 4, 6, 8)[skill]
    return {"photo": _descend(features[:, :used], np.eye(5)[grades.astype(int)], _softmax, 1500)}


def regressor(folder: Path, skill: int) -> Weights:
    features, dioptres = _photos(folder, "refractions-train.csv", "spherical_equivalent")
    design = np.column_stack([np.ones(len(features)), features[:, : (2, 4, 5, 8)[skill]]])
    return {"photo": np.linalg.lstsq(design, dioptres[:, None])[0]}


def segmenter(folder: Path, skill: int) -> Weights:
    used = (4, 7, 10, 14)[skill]
    pixels = {lesion: _pixels(folder, lesion) for lesion in LESIONS}
    return {name: _descend(x[:, :used], y, _sigmoid, 400) for name, (x, y) in pixels.items()}


FITTERS = {"classification": grader, "segmentation": segmenter, "regression": regressor}


@cache
def _photos(folder: Path, table: str, column: str) -> tuple[Array, Array]:
    rows = list(csv.DictReader((folder / table).read_text().splitlines()))
    photos = (decode((folder / "eyes/train" / row["image"]).read_bytes()) for row in rows)
    return np.array(list(map(photo_features, photos))), np.array([float(r[column]) for r in rows])


@cache
def _pixels(folder: Path, lesion: str) -> tuple[Array, Array]:
    """A sample that favours the centre, where lesions are."""
    rng, features, marks = np.random.default_rng(0), [], []
    for path in sorted((folder / "masks/train" / lesion).iterdir()):
        photo = decode((folder / "lesions/train" / path.name).read_bytes())
        y, x = (
            rng.normal(len(photo) / 2, len(photo) / 6, (2, 2000))
            .clip(0, len(photo) - 1)
            .astype(int)
        )
        features.append(pixel_features(photo)[y, x])
        marks.append(decode(path.read_bytes())[y, x, :1] > 0)
    return np.concatenate(features), np.concatenate(marks)


def _descend(features: Array, targets: Array, link: Callable[[Array], Array], steps: int) -> Array:
    """Logistic regression on whitened features. The first row of the result is the bias."""
    mean = features.mean(axis=0)
    spread = features.std(axis=0)
    variances, axes = np.linalg.eigh(np.corrcoef(features.T))
    whiten = axes / np.sqrt(variances + 1e-3) / spread[:, None]
    design = np.column_stack([np.ones(len(features)), (features - mean) @ whiten])
    weights = np.zeros((design.shape[1], targets.shape[1]))
    velocity = weights.copy()
    for _ in range(steps):
        gradient = design.T @ (link(design @ weights) - targets) / len(design) + 1e-5 * weights
        velocity = 0.9 * velocity - gradient
        weights += velocity
    slopes = whiten @ weights[1:]
    return np.vstack([weights[0] - mean @ slopes, slopes])


def _sigmoid(logits: Array) -> Array:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def _softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
