"""Makes a bundle's model.py meet the container-image contract. Put it beside model.py."""

import csv
import importlib
import json
from pathlib import Path

import numpy as np
from PIL import Image


def main() -> None:
    model = importlib.import_module("model").model()
    model.load(str(Path(__file__).parent))
    rows = []
    for case in json.loads(Path("/input/cases.json").read_text()):
        # A bundle expects BGR, and NaN for what is not known of the patient.
        with Image.open(case["image"]) as photo:
            pixels = np.frombuffer(bytearray(photo.tobytes("raw", "BGR")), np.uint8)
        image = pixels.reshape(photo.height, photo.width, 3)
        patient = {k: float("nan") if v is None else v for k, v in case["patient"].items()}
        if case["lesion"]:
            mask = np.asarray(model.predict(image, case["lesion"], patient))
            path = Path("/output/masks", case["lesion"], case["id"] + ".png")
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(mask > 0).save(path)
        else:
            rows.append([case["id"], *np.ravel(model.predict(image, patient)).tolist()])
    if rows:
        # Several numbers are the probabilities of the labels, in ascending order.
        labels = json.loads(Path("/input/task.json").read_text()).get("labels", ())
        columns = [f"prob_{label}" for label in labels] if len(rows[0]) > 2 else ["prediction"]
        with Path("/output/predictions.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["image", *columns], *rows])


if __name__ == "__main__":
    main()
