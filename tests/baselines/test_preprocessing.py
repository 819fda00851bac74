import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms

from snellen_baselines.portable.augmentation import random_resized_crop
from snellen_baselines.portable.kinds.classification import Classification
from snellen_baselines.portable.kinds.segmentation import UNKNOWN, Segmentation
from snellen_baselines.portable.preprocessing import centre, even_light, normalise, prepare
from snellen_baselines.recipes import choose_recipe
from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.kinds.classification import Grades


def test_a_frame_becomes_what_pillow_and_torchvision_make_of_it():
    recipe = choose_recipe("classification")
    frame = np.random.default_rng(0).integers((0, 50, 150), (90, 200, 256), (600, 800, 3), np.uint8)
    reference = transforms.Compose(
        [
            transforms.Resize((256, 256), transforms.InterpolationMode.BICUBIC),
            transforms.CenterCrop(224),
            transforms.ToTensor(),
            transforms.Normalize(recipe.mean, recipe.std),
        ]
    )(Image.fromarray(frame[..., ::-1]))
    ours = normalise(torch.from_numpy(centre(prepare(frame, recipe), 224))[None], recipe)[0]
    torch.testing.assert_close(ours, reference, rtol=0, atol=2.1 / 255 / min(recipe.std))


def test_even_light_removes_the_lighting_and_keeps_a_small_lesion():
    photo = np.zeros((256, 256, 3), np.uint8)
    photo[32:224, 32:224] = np.linspace(80, 160, 192)[:, None, None]
    photo[100:103, 100:103] += 20
    evened = even_light(photo).astype(int)
    assert evened[101, 101, 0] > 190
    assert np.abs(evened[64:192, 140:224] - 128).max() <= 8
    assert (evened[:32] == 128).all()


def test_random_crops_keep_a_fifth_to_all_of_the_photo_and_are_mirrored_half_of_the_time():
    recipe, rng = choose_recipe("classification"), np.random.default_rng(0)
    views = np.array([random_resized_crop(recipe, rng) for _ in range(500)])
    areas = np.linalg.det(views[:, :, :2]) * (224 / 256) ** 2
    assert (np.abs(areas).min(), np.abs(areas).max()) == pytest.approx((0.2, 1), abs=0.02)
    assert np.mean(areas < 0) == pytest.approx(0.5, abs=0.1)
    corners = views @ np.array([[0, 223], [0, 223], [1, 1]])
    assert -0.5 <= corners.min() <= corners.max() <= 255.5


def test_neighbour_smoothing_follows_the_order_of_the_scale():
    recipe = choose_recipe("classification", "tiny", neighbour_smoothing=0.1)
    design = Classification(kind="classification", recipe=recipe, labels=(1, 2, 4, 5))
    targets = design.targets(Truth((Case("a"), Case("b")), Grades(np.array([1, 4]))))
    assert targets["a"] == pytest.approx([0.9, 0.1, 0, 0])
    assert targets["b"] == pytest.approx([0, 0.1, 0.8, 0.1])


@pytest.fixture
def segmenter():
    recipe = choose_recipe("segmentation", "tiny", rotate=True, least_area=0.5)
    return Segmentation(kind="segmentation", recipe=recipe, lesions=("A", "B"))


def test_a_mask_moves_with_its_photo_and_crops_favour_lesions(segmenter):
    mask = np.zeros((256, 256), np.uint8)
    mask[20:26, 200:230] = 255
    rng, with_lesion = np.random.default_rng(0), 0
    for _ in range(50):
        photo, masks = segmenter.example(np.dstack([mask] * 3), {"B": mask}, rng)
        np.testing.assert_allclose(masks[1], photo[..., 0] / 255, atol=0.01)
        assert (masks[0] == UNKNOWN).all()
        with_lesion += masks[1].any()
    assert 20 < with_lesion < 45


def test_a_lesion_that_nobody_looked_for_teaches_nothing(segmenter):
    outputs = torch.zeros(2, 2, 4, 4, requires_grad=True)
    targets = torch.ones(2, 2, 4, 4)
    targets[0, 0] = UNKNOWN
    segmenter.loss(outputs, targets).backward()
    assert torch.equal(outputs.grad < 0, targets != UNKNOWN)
    assert not outputs.grad[0, 0].any()
