"""The two ways in which a packaged model is asked."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from .design import Array
from .predictor import Predictor
from .preprocessing import Pixels


class model:
    """MMAC's code bundle. The lower-case name is part of its contract."""

    def load(self, dir_path: str) -> None:
        self.predictor = Predictor.load(Path(dir_path))

    def predict(self, input_image: Pixels, *details: Any) -> Array:
        """`details` are the lesion, if the task has lesions, and the patient's fields."""
        return self.predictor.answer(input_image, *details[:-1])


def answer_cases(folder: Path, cases_file: Path, output: Path) -> None:
    """The container image's contract."""
    predictor = Predictor.load(folder)

    def answer(case: dict[str, Any]) -> tuple[str, str, Array]:
        frame = np.asarray(cv2.imread(case["image"], cv2.IMREAD_COLOR), np.uint8)
        lesion = case["lesion"] or ""
        return case["id"], lesion, predictor.answer(frame, lesion)

    predictor.design.write_output(map(answer, json.loads(cases_file.read_bytes())), output)
