"""Each objective against a case that is small enough to work out on paper."""

from math import e, exp, log, sqrt

import cv2
import numpy as np
import pytest
import torch
from torch import nn

from snellen_baselines.pretraining.autoencoder import patches
from snellen_baselines.pretraining.contrast import EMBEDDING, instance_softmax_loss, simclr_loss
from snellen_baselines.pretraining.corpus import Corpus
from snellen_baselines.pretraining.lesion import LesionContrast, lesion_centres
from snellen_baselines.pretraining.methods import METHODS, pretraining_recipe
from snellen_baselines.pretraining.pretext import Course
from snellen_baselines.pretraining.uni4eye import gradient_map

from tests.baselines.toys import SMALL_VIT

X, Y = [1.0, 0.0], [0.0, 1.0]
# 0.96 from each other by the cosine, so that a low temperature does not settle the loss at zero.
NEAR = torch.tensor([[3.0, 4.0], [4.0, 3.0]])
NOISE = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)


def objective(method, photo=NOISE, companion=None, **changes):
    network = {"model": "tiny"}
    if METHODS[method].defaults.layout == "mae":
        network = {"model": "vit_tiny_patch16_224", "options": SMALL_VIT}
    plain = {"size": len(photo), "mean": (0, 0, 0), "std": (1, 1, 1), "jitter": 0}
    recipe = pretraining_recipe(method, **network, **plain, **changes)
    return METHODS[method](Course(recipe, {"eye": photo}, {"eye": companion}, ["eye"], [], None))


def answer_always(pretext, *values):
    for decoder, value in zip(pretext.network.decoders, values, strict=True):
        nn.init.zeros_(decoder.decoder_pred.weight)
        nn.init.constant_(decoder.decoder_pred.bias, value)


def quarters(*levels):
    """A batch of one grey photo, with a level from 0 to 1 for each of its four patches."""
    grey = np.kron(np.reshape(levels, (2, 2)), np.full((16, 16), 255)).round().astype(np.uint8)
    return torch.from_numpy(np.dstack([grey] * 3))[None]


def test_patches_run_by_line_then_column_then_channel():
    picture = torch.arange(16).view(1, 2, 2, 4)
    assert patches(picture, 2).tolist() == [
        [[0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]]
    ]


def test_mae_is_the_squared_error_on_the_hidden_patches_alone():
    answer_always(mae := objective("mae"), 0.5)
    loss = mae(quarters(0.2, 0.0, 0.6, 1.0), torch.tensor([[1]]), torch.tensor([[3, 0, 2]]))
    assert loss.item() == pytest.approx((0.5**2 + 0.3**2 + 0.1**2) / 3)


def test_mae_hides_three_patches_in_four():
    shown, hidden = objective("mae", np.zeros((256, 256, 3), np.uint8)).deal(
        np.random.default_rng(0)
    )
    assert (len(shown), len(hidden)) == (49, 147)
    assert sorted([*shown, *hidden]) == list(range(196))


def test_the_autoencoder_sees_only_what_is_shown_and_answers_for_each_place():
    network, shown = objective("mae").network, torch.tensor([[1]])

    def rebuilt(*levels, hidden=(0, 2, 3)):
        inputs = quarters(*levels).permute(0, 3, 1, 2) / 255
        return network(inputs, shown, torch.tensor([hidden]))[0][0]

    first = rebuilt(0, 0.4, 0, 0)
    assert torch.equal(first, rebuilt(1, 0.4, 1, 1))
    assert not torch.allclose(first, rebuilt(0, 0.8, 0, 0), atol=1e-3)
    assert not torch.allclose(first[0], first[1], atol=1e-3)
    torch.testing.assert_close(first.flip(0), rebuilt(0, 0.4, 0, 0, hidden=(3, 2, 0)))


def test_the_gradient_map_is_sobels():
    dot = torch.zeros(1, 3, 5, 5)
    dot[:, :, 2, 2] = 4
    ring = [[sqrt(2), 2, sqrt(2)], [2, 0, 2], [sqrt(2), 2, sqrt(2)]]
    np.testing.assert_allclose(gradient_map(dot)[0, 0], np.pad(ring, 1), atol=1e-6)


def test_uni4eye_is_the_mean_of_the_errors_on_pixels_and_on_gradients():
    answer_always(uni4eye := objective("uni4eye"), 0.0, 0.25)
    loss = uni4eye(quarters(0, 1, 0, 1), torch.tensor([[0]]), torch.tensor([[1, 2, 3]]))
    # Two hidden patches are white. In each, one column of 16 lies on the step.
    pixels, gradients = 2 / 3, (0.75**2 + 15 * 0.25**2) / 16
    assert loss.item() == pytest.approx((pixels + gradients) / 2)


def test_simclr_counts_every_other_view_as_a_rival():
    # The views are x, y | 2x, x. The first and third see 1 (twin), 0 and 1; y sees 0, 0 and 0;
    # and the last sees 0 (twin), 1 and 1.
    loss = simclr_loss(torch.tensor([X, Y]), torch.tensor([[2.0, 0.0], X]), temperature=1)
    assert loss.item() == pytest.approx((2 * log((2 * e + 1) / e) + log(3) + log(1 + 2 * e)) / 4)


def test_instance_softmax_draws_twins_in_and_pushes_anchors_apart():
    loss = instance_softmax_loss(torch.tensor([X, Y]), [torch.tensor([X, X])], temperature=1)
    right, wrong = -log(e / (e + 1)), -log(1 / (e + 1))
    assert loss.item() == pytest.approx((right + wrong) / 2 - log(1 - 1 / (e + 1)))


def test_the_lesion_loss_is_simclrs_at_0_07():
    lesion = objective("lesion", companion=np.zeros((1, 2)))
    lesion.embed = lambda *views: views
    assert lesion(NEAR, NEAR).item() == pytest.approx(log(1 + 2 * exp(-0.04 / 0.07)), rel=1e-5)


def test_the_multimodal_loss_asks_for_the_other_view_and_for_the_angiogram():
    multimodal = objective("multimodal")
    multimodal.embed = lambda *views: views
    right, wrong = log(1 + exp(-0.4)), log(1 + exp(0.4))
    loss = multimodal(NEAR, NEAR, NEAR.flip(0))
    assert loss.item() == pytest.approx(right + wrong + right, rel=1e-5)


def test_the_rotation_loss_reads_the_turn_from_one_half_and_the_photo_from_the_other():
    rotation = objective("rotation")
    rotation.embed = lambda *views: views
    nn.init.eye_(rotation.network["turn"].weight)
    nn.init.zeros_(rotation.network["turn"].bias)
    views = torch.zeros(2, 2, 2 * EMBEDDING)
    views[:, :, EMBEDDING : EMBEDDING + 2] = NEAR
    # The first view of each photo gives its turn one chance in two; the second, one in four.
    views[0, 0, 1] = views[0, 1, 2] = log(3)
    loss = rotation(*views, torch.tensor([[1, 0], [2, 3]]))
    assert loss.item() == pytest.approx((log(2) + log(4)) / 2 + 2 * log(1 + exp(-0.4)), rel=1e-5)


def test_a_rotated_view_has_the_turn_that_it_is_labelled_with():
    bright_above = quarters(1, 1, 0, 0)[0].numpy()
    rotation, rng, seen = (
        objective("rotation", bright_above, least_area=1),
        np.random.default_rng(0),
        set(),
    )
    for _ in range(10):
        *views, turns = rotation.example(0, rng)
        for view, turn in zip(views, turns, strict=True):
            assert np.array_equal(np.rot90(view, -turn), bright_above)
            seen.add(turn)
    assert seen == {0, 1, 2, 3}


def test_the_third_multimodal_view_is_of_the_paired_image():
    black, white = np.zeros_like(NOISE), np.full_like(NOISE, 255)
    views = objective("multimodal", black, white).example(0, np.random.default_rng(0))
    assert [view.mean() for view in views] == [0, 0, 255]


def test_lesions_are_found_where_they_lie_in_the_resized_photo():
    mask = np.zeros((40, 80), np.bool_)
    mask[10:20, 60:70] = mask[30:32, 0:4] = True
    assert lesion_centres(mask, 160).tolist() == [[129.5, 59.5], [3.5, 123.5]]


def test_both_patches_hold_the_same_lesion_in_different_places(tmp_path):
    photo = np.zeros((256, 256, 3), np.uint8)
    photo[40:46, 200:206, 0] = photo[200:206, 60:66, 1] = 255
    for channel, name in enumerate(("Red", "Green")):
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / f"eye_{name}.png"), photo[..., channel])
    corpus = Corpus({"eye": photo}, {"eye": (256, 256)})
    found = LesionContrast.read_companions(tmp_path, corpus, pretraining_recipe("lesion", size=256))
    lesion, rng = objective("lesion", photo, found["eye"]), np.random.default_rng(0)
    assert lesion.examples_per_epoch == 2
    for index, colour in [(0, [0, 255, 0]), (1, [255, 0, 0])] * 10:
        first, second = lesion.example(index, rng)
        assert first.max(axis=(0, 1)).tolist() == second.max(axis=(0, 1)).tolist() == colour
        assert not np.array_equal(first, second)
