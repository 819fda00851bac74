import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from snellen_baselines.portable.design import design_class
from snellen_baselines.portable.predictor import Predictor
from snellen_baselines.recipes import choose_recipe
from snellen_baselines.weights import initial_network
from snellen_evaluator.errors import InputError
from snellen_evaluator.kinds import KINDS

from tests.baselines.toys import random_encoder

SCALES = {
    "classification": {"labels": range(5)},
    "segmentation": {"lesions": ["A", "B"]},
    "regression": {"mean": -2, "deviation": 3},
}


def design(kind, model, **changes):
    recipe = choose_recipe(kind, model, **changes)
    return design_class(kind)(kind=kind, recipe=recipe, **SCALES[kind])


@pytest.mark.parametrize(
    ("kind", "model"), [(kind, model) for kind in KINDS for model in design_class(kind).presets]
)
def test_every_preset_names_a_network_that_takes_its_input(kind, model):
    planned = design(kind, model)
    side = len(planned.frame(np.zeros((planned.recipe.size,) * 2)))
    with torch.device("meta"):
        outputs = planned.network(pretrained=False).eval()(torch.empty(2, 3, side, side))
    shapes = {"classification": (2, 5), "segmentation": (2, 2, side, side), "regression": (2, 1)}
    assert outputs.shape == shapes[kind]


def test_any_timm_model_comes_with_its_own_normalisation_and_the_size_asked_for():
    planned = design("classification", "test_vit", size=128, weights="none")
    assert (planned.recipe.crop, planned.recipe.mean) == (112, (0.5, 0.5, 0.5))
    predictor = Predictor(planned, initial_network(planned), flips=False)
    assert predictor.answer(np.zeros((50, 60, 3), np.uint8)).sum() == pytest.approx(1)


def test_a_users_setting_wins_over_one_that_frozen_implies():
    assert choose_recipe("regression", frozen=True).epochs == 60
    assert choose_recipe("regression", frozen=True, epochs=3).epochs == 3


@pytest.mark.parametrize(
    ("kind", "model", "changes", "message"),
    [
        ("classification", "unet", {}, r"neither a timm model nor a preset.*retfound"),
        ("classification", "resnet18.nonsense", {}, "neither a timm model"),
        ("classification", "tiny", {"epochs": 0}, "epochs: .* greater than or equal to 1"),
        ("classification", "tiny", {"crop": 128}, "does not fit"),
        ("regression", "tiny", {"decoder": "unet"}, "no decoder unet"),
        ("segmentation", "unet", {"size": 500}, "multiples of 32"),
        ("segmentation", "unet", {"frozen": True}, "cannot draw masks"),
        ("detection", None, {}, "no baselines for detection"),
    ],
)
def test_a_recipe_that_cannot_train_is_refused(kind, model, changes, message):
    with pytest.raises(InputError, match=message):
        choose_recipe(kind, model, **changes)


@pytest.mark.parametrize(
    ("kind", "model"), [("segmentation", "test_vit"), ("classification", "crossvit_9_240")]
)
def test_a_backbone_that_does_not_suit_the_task_or_the_size_is_refused(kind, model):
    with pytest.raises(InputError, match="cannot be built"):
        initial_network(design(kind, model, weights="none"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_local_file_fills_the_backbone_or_is_refused(kind, tmp_path):
    state = timm.create_model("test_resnet", num_classes=7).state_dict()
    save_file(state, file := tmp_path / "weights.safetensors")
    planned = design(kind, "test_resnet", weights=str(file))
    loaded = {
        k.removeprefix("encoder.model."): v
        for k, v in initial_network(planned).state_dict().items()
    }
    assert all(torch.equal(loaded[key], state[key]) for key in state if not key.startswith("fc."))

    save_file({key.replace("layer2", "stage2"): value for key, value in state.items()}, file)
    with pytest.raises(InputError, match=r"lacks \d+ tensors \(layer2"):
        initial_network(planned)


def test_a_local_file_of_another_width_is_refused(tmp_path):
    torch.save(random_encoder("test_vit", embed_dim=32), file := tmp_path / "weights.pth")
    with pytest.raises(InputError, match="does not fit the network: size mismatch"):
        initial_network(design("regression", "test_vit", weights=str(file)))
