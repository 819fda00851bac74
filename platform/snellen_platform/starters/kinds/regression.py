"""A model that runs, and knows nothing. Put yours in `load` and `predict`."""

from typing import Any


class model:
    def load(self, dir_path: str) -> None:
        """Read your weights from `dir_path`, the folder of this file. There is no network."""
        self.slope = -0.02

    def predict(self, input_image: Any, patient_info_dict: dict[str, Any]) -> float:
        """One number. `input_image` is uint8, height by width by 3, in BGR order."""
        return float(self.slope * input_image.mean())
