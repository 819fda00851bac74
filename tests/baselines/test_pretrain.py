import argparse
import csv
import functools
import shutil

import cv2
import pytest
import torch

from snellen_baselines.photos import photos_in
from snellen_baselines.portable.design import read_design
from snellen_baselines.portable.kinds.classification import Classification
from snellen_baselines.pretraining.autoencoder import Autoencoder
from snellen_baselines.pretraining.handover import starting_recipe
from snellen_baselines.pretraining.methods import METHODS, pretraining_recipe
from snellen_baselines.pretraining.running import Unlabelled, pretrain, run_folder
from snellen_baselines.runs import read_settings
from snellen_baselines.trainer import Trainer
from snellen_baselines.weights import initial_network
from snellen_evaluator.errors import InputError

from tests.baselines.test_commands import metrics, snellen, task
from tests.baselines.toys import SMALL_VIT


def small(method, **changes):
    network = {"model": "tiny"}
    if METHODS[method].defaults.layout == "mae":
        network = {"model": "vit_tiny_patch16_224", "options": SMALL_VIT}
    quick = {"size": 32, "epochs": 8, "batch_size": 12, "learning_rate": 3e-3}
    return pretraining_recipe(method, **network | quick | {"validation_share": 0.2} | changes)


def stored(path):
    with torch.serialization.safe_globals([argparse.Namespace]):
        return torch.load(path, weights_only=True)["model"]


def started(path, model=None, **changes):
    recipe = starting_recipe("classification", model, weights=str(path), size=32, **changes)
    return initial_network(Classification(kind="classification", recipe=recipe, labels=(0, 1)))


@pytest.fixture(scope="module")
def data(taught, tmp_path_factory):
    """Synthetic photos, with their negatives as the second modality."""
    files, paired = photos_in(taught / "images"), tmp_path_factory.mktemp("paired")
    for path in files.values():
        cv2.imwrite(str(paired / path.name), 255 - cv2.imread(str(path), 0))
    companions = {"masks": taught / "masks", "paired": paired}
    return {method: Unlabelled(files, companions.get(METHODS[method].needs)) for method in METHODS}


@pytest.fixture(scope="module")
def checkpoint_of(data, tmp_path_factory):
    @functools.cache
    def checkpoint(method):
        out = tmp_path_factory.mktemp(method) / f"{method}.pth"
        pretrain(method, data[method], small(method), out, quiet=True)
        return out

    return checkpoint


@pytest.mark.parametrize("method", METHODS)
def test_each_method_lowers_its_loss_on_held_out_photos(method, checkpoint_of):
    folder = run_folder(checkpoint_of(method))
    with (folder / "history.csv").open() as file:
        losses = [float(row["held_out_loss"]) for row in csv.DictReader(file)]
    assert min(losses) < 0.95 * read_settings(folder)["held_out_loss_before"]


@pytest.mark.parametrize("method", METHODS)
def test_train_starts_from_every_tensor_that_was_learnt(method, checkpoint_of):
    learnt, state = stored(checkpoint_of(method)), started(checkpoint_of(method)).state_dict()
    fresh = ("head.", "fc_norm.", "fc.")
    kept = [key for key in state if not key.startswith(fresh) and state[key].is_floating_point()]
    assert all(torch.equal(state[key], learnt[key]) for key in kept)


@pytest.mark.parametrize("model", ["retfound", "vit_tiny_patch16_224"])
def test_a_mae_checkpoint_goes_through_retfounds_loader_by_either_name(model, checkpoint_of):
    recipe = starting_recipe("classification", model, weights=str(checkpoint_of("mae")))
    assert (recipe.layout, recipe.backbone) == ("mae", "vit_tiny_patch16_224")
    assert (recipe.options["global_pool"], recipe.mean) == ("avg", (0.485, 0.456, 0.406))


@pytest.mark.parametrize(("method", "model"), [("mae", "vit-b16"), ("rotation", "retfound")])
def test_a_checkpoint_does_not_replace_another_network_that_was_named(method, model, checkpoint_of):
    with pytest.raises(InputError, match="was pre-trained as"):
        started(checkpoint_of(method), model)


def test_at_full_size_the_autoencoder_has_retfounds_names_and_shapes():
    with torch.device("meta"):
        tensors = Autoencoder(pretraining_recipe("mae"), (3,)).in_retfound_layout()
    shapes = {name: tuple(tensor.shape) for name, tensor in tensors.items()}
    assert {name.partition(".")[0] for name in shapes} == {
        *("cls_token", "pos_embed", "patch_embed", "blocks", "norm", "mask_token"),
        *(f"decoder_{part}" for part in ("pos_embed", "embed", "blocks", "norm", "pred")),
    }
    assert shapes["decoder_pos_embed"] == (1, 197, 512)
    assert shapes["decoder_embed.weight"] == (512, 1024)
    assert shapes["decoder_blocks.7.mlp.fc1.weight"] == (2048, 512)
    assert shapes["decoder_pred.weight"] == (768, 512)
    assert pretraining_recipe("mae", "retfound").weights.endswith("RETFound_mae_natureCFP")


@pytest.mark.parametrize(("first", "then"), [("mae",) * 2, ("mae", "uni4eye"), ("uni4eye",) * 2])
def test_continuing_takes_over_the_encoder_and_the_decoders(first, then, checkpoint_of):
    recipe, learnt = small(then, weights=str(checkpoint_of(first))), stored(checkpoint_of(first))
    tensors = Autoencoder(recipe, METHODS[then].channels).in_retfound_layout()
    assert all(torch.equal(tensors[key], learnt[key]) for key in learnt)


def test_continuing_at_another_size_resizes_both_grids(checkpoint_of):
    recipe = small("mae", weights=str(checkpoint_of("mae")), size=64)
    tensors = Autoencoder(recipe, (3,)).in_retfound_layout()
    assert tensors["pos_embed"].shape[1] == tensors["decoder_pos_embed"].shape[1] == 1 + 3 * 3


def test_continuing_refuses_a_checkpoint_that_lacks_a_tensor(checkpoint_of, tmp_path):
    tensors = stored(checkpoint_of("mae"))
    del tensors["decoder_norm.bias"]
    torch.save({"model": tensors}, tmp_path / "cut.pth")
    with pytest.raises(InputError, match=r"lacks 1 tensor \(decoder_norm.bias\)"):
        Autoencoder(small("mae", weights=str(tmp_path / "cut.pth")), (3,))


def test_an_interrupted_run_resumes_to_the_same_weights(data, checkpoint_of, tmp_path, monkeypatch):
    out, train_epoch = tmp_path / "again.pth", Trainer.train_epoch
    with monkeypatch.context() as patched:
        patched.setattr(Trainer, "train_epoch", lambda t, n: train_epoch(t, n) if n < 3 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            pretrain("rotation", data["rotation"], small("rotation"), out, quiet=True)
    assert not out.exists()
    pretrain("rotation", data["rotation"], small("rotation"), out, quiet=True)
    torch.testing.assert_close(stored(out), stored(checkpoint_of("rotation")), rtol=0, atol=0)


def test_a_finished_checkpoint_is_never_overwritten(data, checkpoint_of, tmp_path):
    out, fewer = checkpoint_of("mae"), Unlabelled(dict(list(data["mae"].files.items())[1:]))
    written = out.stat().st_mtime_ns
    pretrain("mae", data["mae"], small("mae"), out, quiet=True)
    with pytest.raises(InputError, match="differs in: epochs, data"):
        pretrain("mae", fewer, small("mae", epochs=9), out, quiet=True)
    assert out.stat().st_mtime_ns == written
    with pytest.raises(InputError, match="exists already"):
        pretrain("mae", data["mae"], small("mae"), shutil.copy(out, tmp_path / "other.pth"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--method simclr", "There is no method simclr"),
        ("--method lesion", "needs --masks"),
        ("--method mae --paired .", "has no use for --paired"),
        ("--method mae --model resnet18", "needs a plain vision transformer"),
        ("--method rotation --model retfound", "cannot continue from retfound"),
        ("--method rotation --model tiny --batch-size 1", "--batch-size of at least 2"),
        ("--method rotation --epochs 0", "epochs"),
        (
            "--method multimodal --paired OTHERS",
            "4 different photos with a file .* --paired, not 1",
        ),
    ],
)
def test_bad_input_is_named_and_leaves_nothing_behind(words, message, unseen, tmp_path):
    (others := tmp_path / "others").mkdir()
    shutil.copy(unseen / "images/eye_00.png", others)
    options = [others if word == "OTHERS" else word for word in words.split()]
    places = ["--images", unseen / "images", "--out", tmp_path / "out.pth", "--size", 32]
    with pytest.raises(InputError, match=message):
        snellen("baseline", "pretrain", *places, *options)
    assert list(tmp_path.iterdir()) == [others]


def test_from_unlabelled_photos_to_a_checked_bundle(engine, taught, unseen, tmp_path):
    kind, mae, run = "classification", tmp_path / "mae.pth", tmp_path / "run"
    quick = ["--size", 32, "--epochs", 2]
    unlabelled = ["--method", "mae", "--model", "test_vit", "--images", taught / "images"]
    snellen("baseline", "pretrain", *unlabelled, *quick, "--out", mae)
    snellen("baseline", "train", *task(kind, taught), "--weights", mae, *quick, "--out", run)
    snellen("baseline", "package", run, "--out", tmp_path / "bundle.zip")
    snellen(
        "baseline", "predict", run, "--images", unseen / "images", "--out", tmp_path / "own.csv"
    )

    checked = metrics("check", tmp_path / "bundle.zip", *task(kind, unseen))
    own = metrics("evaluate", tmp_path / "own.csv", *task(kind, unseen))
    assert checked["brier"] == pytest.approx(own["brier"], abs=1e-3)
    assert read_design(run).recipe.layout == "mae"
    assert (run_folder(mae) / "reconstructions.png").is_file()
