"""A model that runs, and knows nothing. Put yours in `load` and `predict`."""

import json
from pathlib import Path
from typing import Any

import numpy as np


class model:
    def load(self, dir_path: str) -> None:
        """Read your weights from `dir_path`, the folder of this file. There is no network."""
        lesions = json.loads(Path(dir_path, "task.json").read_bytes())["lesions"]
        self.percentiles = dict.fromkeys(lesions, 95)

    def predict(self, input_image: Any, lesion_type: str, patient_info_dict: dict[str, Any]) -> Any:
        """A mask of the image's height and width: 255 on the lesion, and 0 elsewhere.

        `input_image` is uint8, height by width by 3, in BGR order.
        """
        green = input_image[:, :, 1]
        bright = green >= np.percentile(green, self.percentiles[lesion_type])
        return bright.astype(np.uint8) * 255
