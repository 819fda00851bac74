import csv
import shutil
from collections import Counter

import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

from snellen_baselines.prediction import predict
from snellen_baselines.recipes import choose_recipe
from snellen_baselines.split import hold_out
from snellen_baselines.training import train
from snellen_evaluator.errors import InputError

from tests.baselines.toys import (
    RULES,
    SMALL_VIT,
    dataset,
    mae_checkpoint,
    quick,
    scored,
    small_retfound,
)

GRADING = "classification"


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def held_out(run):
    return {row["image"] for row in rows(run / "split.csv") if row["part"] == "validation"}


@pytest.mark.parametrize("kind", RULES)
def test_each_kind_learns_and_answers_for_unseen_photos(kind, run_of, unseen, tmp_path):
    predict(run_of(kind), unseen / "images", out := tmp_path / f"answers{RULES[kind].suffix}")
    assert scored(RULES[kind], dataset(kind, unseen), out)["score"] > 0.8
    files = {
        "curves.png",
        "history.csv",
        "model.json",
        "model.safetensors",
        "run.json",
        "split.csv",
    }
    assert {path.name for path in run_of(kind).iterdir()} == files


@pytest.mark.parametrize("frozen", [False, True])
def test_the_saved_model_is_the_best_epoch_by_the_evaluators_metric(taught, tmp_path, frozen):
    kind, run = "regression", tmp_path / "run"
    # A rate that rises to the end makes the last epoch a poor one.
    rates = {"learning_rate": 5e-3, "final_learning_rate": 0.5, "warmup": 0}
    recipe = quick(kind, epochs=8, select="mae", frozen=frozen, **rates)
    train(RULES[kind], dataset(kind, taught), recipe, run, quiet=True)
    errors = [float(row["mae"]) for row in rows(run / "history.csv")]
    assert min(errors) < 0.95 * errors[-1]

    learnt = [row["image"] for row in rows(run / "split.csv") if row["part"] == "training"]
    predict(run, taught / "images", tmp_path / "answers.csv", exclude=learnt)
    data = dataset(kind, taught).model_copy(update={"exclude": learnt})
    mae = scored(RULES[kind], data, tmp_path / "answers.csv")["mae"]
    assert mae == pytest.approx(min(errors), abs=1e-3)


def test_frozen_changes_nothing_but_the_head(taught, unseen, tmp_path):
    start = timm.create_model("test_resnet", num_classes=3).state_dict()
    save_file(start, file := tmp_path / "start.safetensors")
    recipe = choose_recipe(GRADING, "test_resnet", weights=str(file), size=64, frozen=True)
    train(RULES[GRADING], dataset(GRADING, taught), recipe, tmp_path / "run", quiet=True)
    end = load_file(tmp_path / "run" / "model.safetensors")
    assert {key for key in end if not torch.equal(end[key], start[key])} == {"fc.weight", "fc.bias"}


def test_retfound_fine_tunes_its_last_block_more_than_its_first(taught, tmp_path):
    torch.save(checkpoint := mae_checkpoint(**SMALL_VIT), tmp_path / "retfound.pth")
    recipe = small_retfound(tmp_path / "retfound.pth", epochs=1)
    train(RULES[GRADING], dataset(GRADING, taught), recipe, tmp_path / "run", quiet=True)
    end = load_file(tmp_path / "run" / "model.safetensors")
    first, last = (
        (end[key] - checkpoint["model"][key]).abs().max().item()
        for key in ("blocks.0.mlp.fc1.weight", "blocks.1.mlp.fc1.weight")
    )
    assert first / last == pytest.approx(0.65, abs=0.05)


@pytest.mark.parametrize("model", ["unet", "unet++", "deeplabv3+", "manet"])
def test_each_of_the_winners_decoders_trains(model, unseen, tmp_path):
    kind = "segmentation"
    small = {"backbone": "test_resnet", "weights": "none", "size": 64, "crop": 64, "epochs": 2}
    train(RULES[kind], dataset(kind, unseen), choose_recipe(kind, model, **small), tmp_path)
    first, second = (float(row["loss"]) for row in rows(tmp_path / "history.csv"))
    assert second < first


def test_deeplab_refuses_a_batch_of_one(unseen, tmp_path):
    kind = "segmentation"
    recipe = choose_recipe(kind, "deeplabv3+", batch_size=1)
    with pytest.raises(InputError, match="at least 2"):
        train(RULES[kind], dataset(kind, unseen), recipe, tmp_path)


def test_patients_and_copies_of_a_photo_stay_on_one_side(taught, tmp_path):
    folder = shutil.copytree(taught, tmp_path / "data")
    # Photos 2n and 2n + 1 are a patient's. The copies join patients in pairs.
    for number in range(0, 60, 4):
        shutil.copy(*(folder / "images" / f"eye_{n:02}.png" for n in (number, number + 2)))
    train(RULES[GRADING], dataset(GRADING, folder), quick(GRADING, epochs=1), tmp_path / "run")
    families = Counter(int(image[-2:]) // 4 for image in held_out(tmp_path / "run"))
    assert list(families.values()) == [4, 4, 4]


def test_the_split_is_stratified_and_follows_the_seed():
    strata = {f"image{n}": float(n >= 90) for n in range(100)}
    splits = [hold_out(strata, [], 0.2, seed) for seed in (0, 0, 1)]
    assert all(Counter(strata[image] for image in held) == {0: 18, 1: 2} for held in splits)
    assert splits[0] == splits[1] != splits[2]
    with pytest.raises(InputError, match="at least two patients"):
        hold_out(strata, [(image, "one patient") for image in strata], 0.2, 0)


def test_a_folder_is_never_taken_over(run_of, taught, unseen, tmp_path):
    run, recipe = run_of(GRADING), quick(GRADING, flips=True)
    written = (run / "model.safetensors").stat().st_mtime_ns
    train(RULES[GRADING], dataset(GRADING, taught), recipe, run)
    assert (run / "model.safetensors").stat().st_mtime_ns == written
    with pytest.raises(InputError, match="differs in: seed"):
        train(RULES[GRADING], dataset(GRADING, taught), recipe.but(seed=1), run)
    with pytest.raises(InputError, match="differs in: data"):
        train(RULES[GRADING], dataset(GRADING, unseen), recipe, run)
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(InputError, match="in use"):
        train(RULES[GRADING], dataset(GRADING, taught), recipe, tmp_path)


def test_faulty_data_and_an_unknown_metric_are_named(unseen, tmp_path):
    folder = shutil.copytree(unseen, tmp_path / "data")
    (folder / "images" / "eye_03.png").unlink()
    with pytest.raises(InputError, match="without an image: eye_03"):
        train(RULES[GRADING], dataset(GRADING, folder), quick(GRADING), tmp_path / "run")
    with pytest.raises(InputError, match="no metric dsc"):
        train(RULES[GRADING], dataset(GRADING, unseen), quick(GRADING, select="dsc"), tmp_path)


def test_predict_refuses_what_it_cannot_use(run_of, unseen, tmp_path):
    with pytest.raises(InputError, match="is not a run"):
        predict(tmp_path, unseen / "images", tmp_path / "answers.csv")
    with pytest.raises(InputError, match=r"go in a \.csv file"):
        predict(run_of(GRADING), unseen / "images", tmp_path / "answers.zip")
    with pytest.raises(InputError, match="holds no images"):
        predict(run_of(GRADING), tmp_path, tmp_path / "answers.csv")
    shutil.copy(run_of(GRADING) / "run.json", tmp_path)
    with pytest.raises(InputError, match="has not finished"):
        predict(tmp_path, unseen / "images", tmp_path / "answers.csv")
