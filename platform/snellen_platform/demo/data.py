"""Writes the synthetic challenge as an organiser would bring it: a folder with a challenge.yaml."""

import csv
import shutil
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from snellen_platform.demo import fundus

LESIONS = ("Lacquer_Cracks", "Choroidal_Neovascularization", "Fuchs_Spot")
# Patients for grading and refraction, and patients for each lesion.
SPLITS = {"train": (120, 8), "validation": (40, 6), "test": (100, 15)}

Row = dict[str, Any]


def write_challenge(folder: Path, seed: int = 0) -> Path:
    rng = np.random.default_rng(seed)
    for split, (patients, per_lesion) in SPLITS.items():
        eyes = _photograph(rng, folder, split, patients)
        _write(folder / f"grades-{split}.csv", eyes, without=("spherical_equivalent",))
        _write(folder / f"refractions-{split}.csv", eyes, without=("grade",))
        marked = [
            row for name in LESIONS for row in _photograph(rng, folder, split, per_lesion, name)
        ]
        _write(folder / f"lesions-{split}.csv", marked, without=("grade", "spherical_equivalent"))
    return Path(shutil.copy(Path(__file__).with_name("challenge.yaml"), folder))


def _photograph(
    rng: np.random.Generator, folder: Path, split: str, patients: int, lesion: str = ""
) -> list[Row]:
    rows = []
    for number in range(patients):
        patient = f"synthetic_{split}_{lesion[:1]}{number:03}"
        person = {
            "patient": patient,
            "age": int(rng.integers(25, 80)),
            "sex": rng.choice(["female", "male"]),
            "centre": rng.choice(["A", "B", "C"]),
        }
        for eye in fundus.patient_eyes(rng):
            name = f"{patient}_{'left' if eye.is_left else 'right'}.png"
            photo, mask = fundus.draw(eye, rng, lesion)
            _save(folder / ("lesions" if lesion else "eyes") / split / name, photo)
            if lesion:
                _save(folder / "masks" / split / lesion / name, mask)
            labels = {"grade": eye.grade, "spherical_equivalent": eye.refraction}
            rows.append({"image": name, **labels, **person})
    return rows


def _save(path: Path, pixels: fundus.Plane) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)


def _write(path: Path, rows: list[Row], *, without: tuple[str, ...]) -> None:
    with path.open("w", newline="") as file:
        columns = [name for name in rows[0] if name not in without]
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
