import numpy as np
import pandas as pd
import pytest

from benchmarks.statistics_coverage import coverage
from snellen_evaluator import evaluate
from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import estimates


@pytest.mark.parametrize(
    ("kind", "keys"), [("classification", ("score", "qwk")), ("regression", ("r2", "mae"))]
)
def test_intervals_cover_93_to_97_percent_when_eyes_are_alike(kind, keys):
    for share in coverage(kind, keys, 1000, patients=True).values():
        assert 0.93 <= share <= 0.97


def test_the_simulation_shows_that_resampling_images_covers_too_little():
    assert coverage("regression", ["r2"], 300, patients=False)["r2"] < 0.92


@pytest.fixture
def eyes():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(
        {"patient": random.integers(0, 50, 90), "label": random.integers(0, 3, 90)}
    )
    odds = np.eye(3)[frame.label] + 2 * random.random((90, 3))
    frame[["prob_0", "prob_1", "prob_2"]] = odds / odds.sum(axis=1, keepdims=True)
    return frame.assign(image=[f"eye{i}" for i in frame.index], prediction=odds.argmax(axis=1))


def limits(kind, frame, **options):
    truth, predictions = frame[["image", "label", "patient"]], frame.drop(columns="label")
    result = evaluate(kind, truth, {"a": predictions}, **options)
    assert result.resampling.unit == "patient"
    return [[each.value, each.low, each.high] for each in result["a"].metrics.values()]


@pytest.mark.parametrize("kind", ["classification", "regression"])
def test_only_the_seed_and_the_patients_move_an_interval(kind, eyes):
    expected = limits(kind, eyes)
    assert limits(kind, eyes.sample(frac=1, random_state=0)) == expected
    doubled = pd.concat([eyes, eyes.assign(image="again_" + eyes.image)])
    assert np.allclose(limits(kind, doubled), expected, rtol=0, atol=1e-12)
    assert limits(kind, eyes, seed=1) != expected


def test_images_without_a_patient_stand_alone():
    truth = Truth(tuple(map(Case, "abcd")), None, {"patient_id": ("", "", "a", "a")})
    assert Resamples(truth).units == 3
    assert Resamples(Truth(truth.cases, None, {"patient": ("",) * 4})).unit == "image"


def test_a_rare_lesion_with_its_own_images_is_in_every_resample():
    cases = (*(Case(f"a{i}", "common") for i in range(30)), Case("b0", "rare"), Case("b1", "rare"))
    weights = Resamples(Truth(cases, None)).weights
    assert (weights.total(np.array([[case.lesion == "rare" for case in cases]])) == 2).all()


def test_the_lesions_of_one_image_are_drawn_together():
    resamples = Resamples(Truth(tuple(Case(i, lesion) for i in "abc" for lesion in "xy"), None))
    assert resamples.weights.unit.tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("undefined", [0, 50, 51])
def test_an_interval_is_numpys_percentiles_unless_over_5_percent_are_undefined(undefined):
    row = np.random.default_rng(0).normal(size=1001)
    row[1 : 1 + undefined] = np.nan
    (found,) = estimates(row[None])
    expected = np.nanpercentile(row[1:], [2.5, 97.5]) if undefined <= 50 else (None, None)
    assert (found.value, found.low, found.high) == pytest.approx((row[0], *expected))


def test_small_classes_and_undefined_resamples_are_noted():
    grades = [0] * 30 + [1]
    notes = evaluate("classification", grades, {"a": grades})["a"].notes
    assert notes[0].startswith("Under 20 cases of grade 1:")
    assert "of 1,000 resamples, so it has no interval" in notes[1]
