"""A model that runs, and knows nothing. Put yours in `load` and `predict`."""

import json
from pathlib import Path
from typing import Any

import numpy as np


class model:
    def load(self, dir_path: str) -> None:
        """Read your weights from `dir_path`, the folder of this file. There is no network."""
        self.labels = list(json.loads(Path(dir_path, "task.json").read_bytes())["labels"])

    def predict(self, input_image: Any, patient_info_dict: dict[str, Any]) -> Any:
        """The label as an int, or one probability for each label, in ascending order.

        `input_image` is uint8, height by width by 3, in BGR order.
        """
        guess = input_image.mean() / 255 * (len(self.labels) - 1)
        closeness = np.exp(-np.abs(np.arange(len(self.labels)) - guess))
        return closeness / closeness.sum()
