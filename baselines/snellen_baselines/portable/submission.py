"""MMAC's code bundle contract."""

from pathlib import Path
from typing import Any

from .design import Array
from .predictor import Predictor
from .preprocessing import Pixels


class model:
    """The lower-case name is part of the contract."""

    def load(self, dir_path: str) -> None:
        self.predictor = Predictor.load(Path(dir_path))

    def predict(self, input_image: Pixels, *details: Any) -> Array:
        """`details` are the lesion, if the task has lesions, and the patient's fields."""
        return self.predictor.answer(input_image, *details[:-1])
