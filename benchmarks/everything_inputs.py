"""A synthetic challenge of a given size, and what its teams and readers hand in."""

import csv
import shutil
from dataclasses import dataclass
from pathlib import Path

import cv2
import harness
import numpy as np

SIDE, READERS = 200, 5
# Each team submits this many tables. One team in this many also submits masks and a model.
TABLES_EACH = ONE_IN = 5


@dataclass(frozen=True)
class Size:
    cases: int
    masks: int
    teams: int

    def __str__(self):
        return f"{self.cases:,} cases, {self.masks:,} masks, {self.teams} teams"


@dataclass(frozen=True)
class Inputs:
    folder: Path
    size: Size
    rows: list
    rng: np.random.Generator

    def table(self, header, cells):
        """A new file, with a row for each image."""
        with (path := self.folder.parent / f"{self.rng.integers(1 << 40):x}.csv").open("w") as file:
            lines = ([row["image"], *cells(row)] for row in self.rows)
            csv.writer(file).writerows([["image", *header], *lines])
        return path

    def grades(self):
        """Probabilities that favour the truth, by a margin that differs from file to file."""
        truth = np.array([int(row["grade"]) for row in self.rows])
        odds = self.rng.random((len(truth), 5)) + self.rng.uniform(0.3, 0.8) * np.eye(5)[truth]
        shares = iter((odds / odds.sum(axis=1, keepdims=True)).round(6).tolist())
        return self.table([f"prob_{label}" for label in range(5)], lambda row: next(shares))

    def dioptres(self):
        return self.table(["prediction"], lambda row: [self.rng.normal(float(row["dioptres"]))])

    def reads(self):
        def read(row):
            return ((int(row["grade"]) + (self.rng.random(READERS) < 0.25)) % 5).tolist()

        return self.table([f"reader {self.rng.integers(1 << 20)}" for _ in range(READERS)], read)

    def masks(self):
        folder = self.folder.parent / f"{self.rng.integers(1 << 40):x}"
        for path in (self.folder / "masks").rglob("*.png"):
            target = folder / path.relative_to(self.folder / "masks")
            target.parent.mkdir(parents=True, exist_ok=True)
            moved = np.roll(cv2.imread(str(path), 0), self.rng.integers(-6, 7, 2), (0, 1))
            cv2.imwrite(str(target), moved)
        return Path(shutil.make_archive(folder, "zip", folder))

    def model(self, *, image=False):
        from snellen_platform.demo.packing import write_bundle, write_python_image

        y, x = self.rng.integers(50, 150, 2)
        path = self.folder.parent / f"{self.rng.integers(1 << 40):x}.{'tar' if image else 'zip'}"
        code = harness.model_code(f"int(image[{y}, {x}, 2]) % 5", f"pass  # {path.name}")
        return (write_python_image if image else write_bundle)(path, {"model.py": code})


def write_inputs(folder, size):
    photos = harness.write_photos(folder / "photos", size.cases, SIDE)
    harness.write_challenge(folder, photos, masks=size.masks, access="images", finals=True)
    with (folder / "truth.csv").open() as file:
        return Inputs(folder, size, list(csv.DictReader(file)), np.random.default_rng(6))
