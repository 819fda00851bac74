"""The laptop comparison on IDRiD, and each pre-training objective's loss on held-out photos.

    python benchmarks/pretraining_idrid.py GRADING LESIONS OUT

GRADING and LESIONS are IDRiD's folders for disease grading and for segmentation. Its official
test set takes the external set's place. IDRiD has no angiograms, so `multimodal` is given a view
that is derived from each photo. Run again, it resumes. Exits 1 where an objective did not learn.
"""

import argparse
import csv
import subprocess
import sys
from pathlib import Path

import cv2

from snellen_baselines.comparing.contenders import LAPTOP
from snellen_baselines.pretraining.running import run_folder
from snellen_baselines.runs import read_settings

TRAINING, TESTING = "1. Original Images/a. Training Set", "1. Original Images/b. Testing Set"


def derive_second_views(photos: Path, out: Path) -> None:
    """The green channel's negative, with its contrast raised: bright vessels, but no angiogram."""
    out.mkdir(parents=True, exist_ok=True)
    for path in photos.glob("*.jpg"):
        green = cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_4)[..., 1]
        cv2.imwrite(str(out / f"{path.stem}.png"), 255 - cv2.createCLAHE(2.0).apply(green))


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def print_losses(out: Path) -> bool:
    print("\n| model | before | after epoch 1 | least | in epoch |\n" + "| --- " * 5 + "|")
    learnt = True
    for name in (name for name, contender in LAPTOP.items() if contender.method):
        folder = run_folder(out / f"pretrained/{name}.pth")
        losses = [float(row["held_out_loss"]) for row in rows(folder / "history.csv")]
        before, least = read_settings(folder)["held_out_loss_before"], min(losses)
        epoch = f"{losses.index(least) + 1} of {len(losses)}"
        print(f"| {name} | {before:.3f} | {losses[0]:.3f} | {least:.3f} | {epoch} |")
        # Batch normalisation's statistics alone can lower the loss in the first epoch.
        learnt &= least < min(before, losses[0])
    return learnt


def print_table(path: Path) -> None:
    def cell(row: dict[str, str], title: str) -> str:
        if f"{title} low" in row:
            value, low, high = (float(row[title + end]) for end in ("", " low", " high"))
            return f"{value:.2f} ({low:.2f}, {high:.2f})"
        return f"{float(row[title]):.3f}" if title in ("p", "Holm p") else row[title]

    table = rows(path)
    titles = [title for title in table[0] if not title.endswith((" low", " high"))]
    print(f"\n{path}\n")
    for line in (titles, ["---"] * len(titles), *([cell(r, t) for t in titles] for r in table)):
        print(f"| {' | '.join(line)} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("grading", "lesions", "out"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    derive_second_views(given.grading / TRAINING, given.out / "derived")
    own, external = sorted(given.grading.glob("2. Groundtruths/*.csv"))
    options = {
        "truth": own,
        "images": given.grading / TRAINING,
        "target-column": "Retinopathy grade",
        "external-truth": external,
        "external-images": given.grading / TESTING,
        "masks": given.lesions / "2. All Segmentation Groundtruths/a. Training Set",
        "mask-images": given.lesions / TRAINING,
        "paired": given.out / "derived",
        "out": (out := given.out / "comparison"),
    }
    command = [sys.executable, "-m", "snellen_platform", "baseline", "compare"]
    subprocess.run([*command, *(f"--{k}={v}" for k, v in options.items())], check=True)
    for test in ("internal", "external"):
        for table in ("comparison", "pre-training-gains"):
            print_table(out / test / f"tables/{table}.csv")
    return 0 if print_losses(out) else 1


if __name__ == "__main__":
    sys.exit(main())
