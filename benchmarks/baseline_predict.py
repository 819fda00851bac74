"""`predict` against a plain loop (PIL, fp32, batch 1): throughput, and how many grades are equal.

    python benchmarks/baseline_predict.py RUN IMAGES [--rounds N]

RUN is a finished classifier. Both sides are timed from image files to grades, with the network
loaded and warm, in alternating rounds. Exits 1 where a target is missed.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torchvision import transforms

from snellen_baselines.photos import photos_in
from snellen_baselines.portable.design import WEIGHTS_FILE, read_design
from snellen_baselines.portable.hardware import best_device, half_precision
from snellen_baselines.portable.kinds.classification import Classification
from snellen_baselines.portable.predictor import Predictor
from snellen_baselines.prediction import write_predictions
from snellen_baselines.runs import read_settings
from snellen_evaluator.cases import Case
from snellen_evaluator.kinds import parse_rules

Grader = Callable[[Mapping[str, Path]], list[int]]

SPEED_UP = {"cpu": 2, "cuda": 5}
EQUAL_SHARE = 0.99


def plain_loop(run: Path) -> Grader:
    design, device = read_design(run), best_device()
    recipe = design.recipe
    if not isinstance(design, Classification) or recipe.flips or recipe.even_light:
        sys.exit("The plain loop is for a classifier with the paper's preprocessing and no flips.")
    network = design.network(pretrained=False)
    network.load_state_dict(load_file(run / WEIGHTS_FILE))
    network.to(device).eval()
    transform = transforms.Compose(
        [
            transforms.Resize((recipe.size,) * 2, transforms.InterpolationMode.BICUBIC),
            transforms.CenterCrop(recipe.crop),
            transforms.ToTensor(),
            transforms.Normalize(recipe.mean, recipe.std),
        ]
    )

    @torch.inference_mode()
    def grade(files: Mapping[str, Path]) -> list[int]:
        inputs = (transform(Image.open(path).convert("RGB"))[None] for path in files.values())
        return [design.labels[network(one.to(device)).argmax()] for one in inputs]

    return grade


def predict(run: Path) -> Grader:
    predictor, rules = Predictor.load(run), parse_rules(read_settings(run)["rules"])

    def grade(files: Mapping[str, Path]) -> list[int]:
        with TemporaryDirectory() as folder:
            write_predictions(predictor, rules, files, out := Path(folder, "grades.csv"))
            return list(rules.read(out, [Case(image) for image in files]).labels)

    return grade


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    files, device = photos_in(arguments.images), best_device()
    graders = {"plain loop": plain_loop(arguments.run), "predict": predict(arguments.run)}
    for grader in graders.values():
        grader(dict(list(files.items())[:4]))

    grades, seconds = {}, {name: list[tuple[float, float]]() for name in graders}
    for _ in range(arguments.rounds):
        for name, grader in graders.items():
            wall, cpu = time.perf_counter(), time.process_time()
            grades[name] = grader(files)
            seconds[name].append((time.perf_counter() - wall, time.process_time() - cpu))

    threads = torch.get_num_threads()
    print(f"{len(files)} photos; {device}, {half_precision(device)}; threads: {threads}")
    rates = {}
    for name, times in seconds.items():
        wall, cpu = map(statistics.median, zip(*times, strict=True))
        rates[name] = len(files) / wall
        print(f"{name:10} {rates[name]:7.2f} photos/s ({wall:.1f} s wall, {cpu:.1f} s CPU)")
    speed_up = rates["predict"] / rates["plain loop"]
    equal = np.equal(*grades.values())
    print(f"{speed_up:.2f}x (target {SPEED_UP[device.type]}x)")
    print(f"{equal.sum()} of {len(equal)} grades equal (target {EQUAL_SHARE:.0%})")
    print("Photos of each grade:", np.unique_counts(grades["predict"]).counts)
    sys.exit(bool(speed_up < SPEED_UP[device.type] or equal.mean() < EQUAL_SHARE))


if __name__ == "__main__":
    main()
