import cv2
import numpy as np
import pytest
import torch

from snellen_baselines.explanation import explain, heat_map
from snellen_baselines.portable.kinds.classification import Classification
from snellen_baselines.portable.predictor import Predictor
from snellen_baselines.recipes import choose_recipe
from snellen_evaluator.errors import InputError

from tests.baselines.toys import HEIGHT, WIDTH

NETWORKS = {
    "cnn": ("resnet10t", {"channels": [16] * 4, "stem_width": 16}),
    "vit-mean": ("test_vit", {"global_pool": "avg", "depth": 1}),
    "vit-token": ("test_vit", {"global_pool": "token", "depth": 1}),
    "swin": ("swin_tiny_patch4_window7_224", {"depths": [1] * 3, "embed_dim": 6, "window_size": 2}),
}


def spotted(row, column, grade):
    """A frame with one square on a grid of four by four. Its colour is the grade."""
    frame = np.full((128, 128, 3), 120, np.uint8)
    frame[row * 32 : row * 32 + 32, column * 32 : column * 32 + 32, grade] = 255
    return frame


@pytest.mark.parametrize("name", NETWORKS)
def test_the_map_points_at_what_decided_the_grade(name):
    backbone, options = NETWORKS[name]
    recipe = choose_recipe("classification", backbone, options=options, size=128, crop=128)
    design = Classification(kind="classification", recipe=recipe, labels=(0, 1))
    torch.manual_seed(0)
    predictor = Predictor(design, design.network(pretrained=False), flips=False)
    network, rng = predictor.network.train(), np.random.default_rng(0)
    optimizer, grades = torch.optim.Adam(network.parameters(), 3e-3), [0, 1] * 4
    for _ in range(40):
        (inputs,) = predictor.batches(spotted(*rng.integers(4, size=2), 2 - g) for g in grades)
        design.loss(network(inputs), torch.tensor(grades, device=inputs.device)).backward()
        optimizer.step()
        optimizer.zero_grad()
    network.eval()
    found = 0
    for grade in (0, 1):
        heat, chances = heat_map(predictor, spotted(1, 3, grade))
        assert chances.argmax() == grade
        found += heat[32:64, 96:].mean() > 2 * heat.mean()
    # With two grades, a network may tell one by the absence of the other's square.
    assert found >= 1


def test_explain_writes_an_overlay_for_each_run_and_photo_and_a_sheet(run_of, unseen, tmp_path):
    runs = [run_of("classification"), run_of("regression")]
    sheet = explain(runs, unseen / "images", tmp_path, only=["eye_01", "eye_02.png"])
    overlays = sorted(tmp_path.glob("*/*.png"))
    assert [path.relative_to(tmp_path).as_posix() for path in overlays] == [
        f"{run.name}/eye_0{number}.png" for run in runs for number in (1, 2)
    ]
    assert all(cv2.imread(str(path)).shape == (HEIGHT, WIDTH, 3) for path in overlays)
    height, width, _ = cv2.imread(str(sheet)).shape
    assert width > height


def test_explain_refuses_a_segmenter_and_an_unknown_photo(run_of, unseen, tmp_path):
    with pytest.raises(InputError, match="draws masks"):
        explain([run_of("segmentation")], unseen / "images", tmp_path)
    with pytest.raises(InputError, match="no image called eye_99"):
        explain([run_of("regression")], unseen / "images", tmp_path, only=["eye_99"])
