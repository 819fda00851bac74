"""Unlabelled photos, decoded once."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from snellen_baselines.photos import read_photos
from snellen_baselines.portable.preprocessing import Pixels
from snellen_baselines.portable.recipe import Preprocessing
from snellen_baselines.progress import Reporter
from snellen_evaluator.cases import Size


@dataclass(frozen=True)
class Corpus:
    photos: dict[str, Pixels]
    # Each photo's size before it was prepared.
    sizes: dict[str, Size]


def read_corpus(files: Mapping[str, Path], settings: Preprocessing, reporter: Reporter) -> Corpus:
    # Mapped from a temporary file, since unlabelled photos can outnumber what memory holds.
    with TemporaryFile() as file:
        shape = (len(files), settings.size, settings.size, 3)
        store = np.asarray(np.memmap(file, np.uint8, "w+", shape=shape))
    corpus = Corpus(dict(zip(files, store, strict=True)), {})
    prepared = reporter.track(read_photos(files.values(), settings), "Reading", len(files))
    for image, (size, photo) in zip(files, prepared, strict=True):
        corpus.sizes[image] = size
        corpus.photos[image][:] = photo
    return corpus


def fingerprint(values: np.ndarray) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()
