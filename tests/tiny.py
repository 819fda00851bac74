"""A synthetic challenge whose labels are written into its pixels, and models that read them.

The first pixel's blue is the grade and its green is ten times the myopia. Lesions are pure
green (Spot) and pure red (Crack).
"""

import csv
import textwrap

import cv2
import numpy as np

from snellen_platform.demo.packing import write_bundle, write_python_image

CASES = {"train": 10, "validation": 12, "test": 20}
SPEC = """
slug: tiny
title: A tiny synthetic challenge
synthetic: true
approve_teams: false
tasks:
  grading:
    kind: classification
    labels: {0: None, 1: Mild, 2: Severe}
    patient_fields: [age, sex]
    datasets:
      train: {access: public, images: train, truth: train.csv, target_column: grade}
      validation: {access: images, images: validation, truth: validation.csv, target_column: grade}
      test: {images: test, truth: test.csv, target_column: grade}
  lesions:
    kind: segmentation
    lesions: [Spot, Crack]
    datasets:
      train: {access: public, images: train, truth: train-masks}
      validation: {access: images, images: validation, truth: validation-masks}
      test: {images: test, truth: test-masks}
  refraction:
    kind: regression
    datasets:
      train: {access: public, images: train, truth: train.csv, target_column: dioptres}
      validation:
        {access: images, images: validation, truth: validation.csv, target_column: dioptres}
      test: {images: test, truth: test.csv, target_column: dioptres}
"""
# For tests of hidden runs: one phase that takes uploads and runs them on the hidden set.
HIDDEN_PHASE = "phases: {hidden: {dataset: test}}\n"

# What `predict` returns for a perfect score.
PERFECT = {
    "grading": "int(image[0, 0, 0])",
    "lesions": "255 * (image[:, :, {'Spot': 1, 'Crack': 2}[rest[0]]] == 255)",
    "refraction": "-float(image[0, 0, 1]) / 10",
}


def write_challenge(folder, extra="", cases=CASES):
    rng = np.random.default_rng(0)
    for split, count in cases.items():
        rows = [["image", "grade", "dioptres", "patient", "age", "sex", "centre"]]
        for i in range(count):
            name, myopia = f"{split}_{i:03}.png", int(rng.integers(0, 100))
            photo = rng.integers(0, 200, (24, 32, 3), np.uint8)
            photo[0, 0, :2] = i % 3, myopia
            photo[2 : 6 + i % 5, 4:12], photo[14:17, 2 : 20 + i % 7] = (0, 255, 0), (0, 0, 255)
            save(folder / split / name, photo)
            for lesion, channel in (("Spot", 1), ("Crack", 2)):
                mask = (photo[:, :, channel] == 255).astype(np.uint8) * 255
                save(folder / f"{split}-masks" / lesion / name, mask)
            person = [f"{split}-p{i // 2}", 40 + i // 2, ["female", "male", ""][i // 2 % 3]]
            rows.append([name, i % 3, -myopia / 10, *person, "AB"[i // 2 % 2]])
        with (folder / f"{split}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    (folder / "challenge.yaml").write_text(SPEC + extra)
    return folder


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)


def model_code(returns, *, before="", load="pass"):
    """A model.py whose `predict(image, *rest)` runs `before` and then returns `returns`."""
    return "\n".join(
        [
            "import os, sys, time",
            "import numpy as np",
            "class model:",
            "    def load(self, folder):",
            textwrap.indent(textwrap.dedent(load), " " * 8),
            "    def predict(self, image, *rest):",
            textwrap.indent(textwrap.dedent(before), " " * 8),
            f"        return {returns}",
        ]
    ).encode()


def bundle(path, returns, **code):
    return write_bundle(path, {"model.py": model_code(returns, **code)})


def image(path, returns, **code):
    return write_python_image(path, {"model.py": model_code(returns, **code)})


def grades_file(path, split="validation", *, wrong=0):
    """Predictions for the grading task, of which the first few are wrong."""
    rows = [f"{split}_{i:03},{(i + (i < wrong)) % 3}" for i in range(CASES[split])]
    path.write_text("\n".join(["image,prediction", *rows]))
    return path
