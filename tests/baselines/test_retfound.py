from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from torch.nn.functional import interpolate

from snellen_baselines import weights
from snellen_baselines.portable.kinds.classification import Classification
from snellen_baselines.recipes import choose_recipe
from snellen_baselines.training import train
from snellen_baselines.weights import initial_network
from snellen_evaluator.errors import InputError

from tests.baselines.toys import (
    RULES,
    SMALL_VIT,
    dataset,
    differing,
    dinov2_checkpoint,
    mae_checkpoint,
    small_retfound,
)


def design(recipe):
    return Classification(kind="classification", recipe=recipe, labels=range(5))


def load(checkpoint, folder, **changes):
    torch.save(checkpoint, folder / "weights.pth")
    return initial_network(design(small_retfound(folder / "weights.pth", **changes)))


def test_the_default_classifier_is_retfound_at_its_published_size():
    recipe = choose_recipe("classification")
    with torch.device("meta"):
        network = design(recipe).network(pretrained=False)
    assert sum(p.numel() for p in network.parameters()) == 303_306_757
    assert recipe.weights == "hf-hub:YukunZhou/RETFound_mae_natureCFP"
    assert recipe.mean == (0.485, 0.456, 0.406)
    assert (recipe.size, recipe.crop) == (256, 224)


def test_only_the_head_and_its_norm_start_afresh(tmp_path):
    checkpoint = mae_checkpoint(**SMALL_VIT)
    network = load(checkpoint, tmp_path)
    fresh = {"head.weight", "head.bias", "fc_norm.weight", "fc_norm.bias"}
    assert differing(network, checkpoint["model"]) == fresh
    assert network.head.weight.std().item() == pytest.approx(2e-5, rel=0.25)


def test_the_dinov2_variant_keeps_its_norm_and_pools_the_class_token(tmp_path):
    checkpoint = dinov2_checkpoint(**SMALL_VIT)
    network = load(checkpoint, tmp_path, model="retfound-dinov2")
    stored = {key.removeprefix("backbone."): v for key, v in checkpoint["teacher"].items()}
    assert differing(network, stored) == {"head.weight", "head.bias", "pos_embed"}
    assert network.global_pool == "token"
    assert network(torch.zeros(1, 3, 224, 224)).shape == (1, 5)


def test_position_embeddings_are_resized_without_antialiasing(tmp_path):
    checkpoint = mae_checkpoint(**SMALL_VIT)
    network = load(checkpoint, tmp_path, size=128)
    stored = checkpoint["model"]["pos_embed"]
    grid = interpolate(stored[:, 1:].mT.reshape(1, -1, 14, 14), 7, mode="bicubic")
    torch.testing.assert_close(network.pos_embed, torch.cat([stored[:, :1], grid.flatten(2).mT], 1))


def test_a_renamed_block_is_refused(tmp_path):
    state = mae_checkpoint(**SMALL_VIT)["model"]
    renamed = {key.replace("blocks.1.", "layers.1."): value for key, value in state.items()}
    with pytest.raises(InputError, match=r"lacks 12 tensors \(blocks\.1\..*\(layers\.1\."):
        load({"model": renamed}, tmp_path)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mae_checkpoint(**SMALL_VIT | {"depth": 3}), r"unknown.*blocks\.2\."),
        (lambda: mae_checkpoint(**SMALL_VIT | {"embed_dim": 16}), r"is \(1, 1, 16\), not"),
        (lambda: mae_checkpoint(**SMALL_VIT, img_size=(224, 96)), "pos_embed is"),
        (lambda: mae_checkpoint(**SMALL_VIT)["model"], "no 'model' entry"),
        (lambda: dinov2_checkpoint(**SMALL_VIT), "no 'model' entry"),
        (lambda: torch.zeros(3), "not a checkpoint"),
    ],
)
def test_another_network_or_layout_is_refused(tmp_path, make, message):
    with pytest.raises(InputError, match=message):
        load(make(), tmp_path)


def test_code_in_a_checkpoint_is_not_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(InputError, match="read safely"):
        load(mae_checkpoint(**SMALL_VIT) | {"args": Payload()}, tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [b"", b"<html>Sign in</html>", b"version https", b"PK\3\4cut"])
@pytest.mark.parametrize("name", ["weights.pth", "weights.safetensors"])
def test_a_failed_download_is_not_taken_for_a_checkpoint(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        initial_network(design(small_retfound(tmp_path / name)))


@pytest.mark.parametrize("other", ["none", "timm"])
def test_other_weights_never_go_by_its_name(other):
    with pytest.raises(InputError, match="RETFound needs its own checkpoint"):
        initial_network(design(small_retfound(other)))


def test_without_access_training_stops_and_says_how_to_get_it(monkeypatch, taught, tmp_path):
    asked = []

    def refuse(*address):
        asked.append(address)
        response = SimpleNamespace(status_code=403, headers={}, request=None)
        raise LocalEntryNotFoundError("Check your connection") from HfHubHTTPError(
            "Forbidden", response=response
        )

    monkeypatch.setattr(weights, "hf_hub_download", refuse)
    kind = "classification"
    with pytest.raises(InputError, match=r"answered 403.*request access.*--weights FILE"):
        train(RULES[kind], dataset(kind, taught), choose_recipe(kind), tmp_path / "run")
    assert asked == [("YukunZhou/RETFound_mae_natureCFP", "RETFound_mae_natureCFP.pth")]
    assert not (tmp_path / "run").exists()
