import json
import subprocess
import sys

import pytest
import torch
from typer.testing import CliRunner

from snellen_baselines.portable.design import read_design
from snellen_baselines.training import tiny_bundle, train
from snellen_evaluator.errors import InputError
from snellen_platform.commands import app

from tests.baselines.toys import QUICK, RULES, SMALL_VIT, dataset, mae_checkpoint, small_retfound
from tests.shared_data import DATA, needs_data


def snellen(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def task(kind, folder):
    data = dataset(kind, folder)
    column = ["--target-column", data.target_column] if data.target_column else []
    return ["--task", kind, "--truth", data.truth, "--images", *data.images, *column]


def metrics(*command):
    (entry,) = json.loads(snellen(*command, "--json"))["entries"]
    return {key: estimate["value"] for key, estimate in entry["metrics"].items()}


def test_from_a_training_folder_to_a_scored_file_and_a_bundle(taught, unseen, tmp_path):
    kind, run, answers = "classification", tmp_path / "run", tmp_path / "answers.csv"
    recipe = ["--model", "tiny", "--size", 32, "--epochs", 12, "--flips", "--exclude", "eye_00"]
    snellen("baseline", "train", *task(kind, taught), *recipe, "--out", run)
    snellen("baseline", "predict", run, "--images", unseen / "images", "--out", answers)
    snellen("baseline", "package", run, "--out", tmp_path / "bundle.zip")
    snellen("baseline", "package", run, "--docker", "--out", tmp_path / "context")
    snellen("baseline", "explain", run, "--images", unseen / "images", "--out", tmp_path / "maps")

    assert metrics("evaluate", answers, *task(kind, unseen))["auroc"] > 0.9
    assert read_design(run).recipe.flips
    assert "eye_00" not in (run / "split.csv").read_text()
    assert all(
        (tmp_path / p).is_file() for p in ("bundle.zip", "context/Dockerfile", "maps/sheet.png")
    )


def test_presets_are_listed_with_the_default_first():
    assert snellen("baseline", "presets").split()[:2] == ["classification", "retfound"]


def test_the_command_starts_without_torch_and_says_what_to_install(monkeypatch):
    probe = "import sys, snellen_platform.commands; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", probe], check=True)
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(InputError, match=r"need timm.*pip install 'snellen\[baselines\]'"):
        snellen("baseline", "presets")


@pytest.mark.usefixtures("engine")
def test_retfound_scores_in_a_container_what_predict_scores(taught, unseen, tmp_path):
    kind, run, answers = "classification", tmp_path / "run", tmp_path / "answers.csv"
    torch.save(mae_checkpoint(**SMALL_VIT), tmp_path / "retfound.pth")
    recipe = small_retfound(tmp_path / "retfound.pth", epochs=2)
    train(RULES[kind], dataset(kind, taught), recipe, run, quiet=True)
    snellen("baseline", "package", run, "--out", tmp_path / "bundle.zip")
    snellen("baseline", "predict", run, "--images", unseen / "images", "--out", answers)
    contained = metrics("check", tmp_path / "bundle.zip", *task(kind, unseen))
    predicted = metrics("evaluate", answers, *task(kind, unseen))
    for key in ("score", "brier"):
        assert contained[key] == pytest.approx(predicted[key], abs=1e-4)


@pytest.mark.usefixtures("engine")
def test_a_tiny_bundle_draws_masks_in_a_container(taught, unseen, tmp_path):
    kind = "segmentation"
    tiny_bundle(RULES[kind], dataset(kind, taught), tmp_path / "bundle.zip", **QUICK[kind])
    assert metrics("check", tmp_path / "bundle.zip", *task(kind, unseen))["dsc"] > 0.8


@needs_data
def test_idrids_copies_of_a_photo_never_straddle_the_split(tmp_path):
    images = DATA / "idrid-grading" / "1. Original Images" / "a. Training Set"
    (truth,) = (DATA / "idrid-grading" / "2. Groundtruths").glob("a.*")
    data = ["--truth", truth, "--target-column", "Retinopathy grade", "--images", images]
    recipe = ["--model", "tiny", "--size", 32, "--epochs", 1, "--validation-share", 0.5]
    snellen("baseline", "train", "--task", "classification", *data, *recipe, "--out", tmp_path)
    sides = {}
    for row in (tmp_path / "split.csv").read_text().split()[1:]:
        image, side = row.split(",")
        sides.setdefault((images / f"{image}.jpg").read_bytes(), set()).add(side)
    assert len(sides) == 413 - 5
    assert {len(found) for found in sides.values()} == {1}
