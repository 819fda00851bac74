"""Each metric against scikit-learn or SciPy, on the full sample and on resamples."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from sklearn import metrics as sk

from snellen_evaluator import evaluate
from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.metrics import probabilities as curves
from snellen_evaluator.metrics.overlap import overlap
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import sample

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")
quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)


@st.composite
def graded(draw):
    """So few cases and distinct scores that classes are absent and scores tie."""
    classes = draw(st.integers(2, 5))
    grade = st.integers(0, classes - 1)
    odds = st.lists(st.integers(1, 4), min_size=classes, max_size=classes)
    rows = draw(st.lists(st.tuples(grade, grade, odds), min_size=2, max_size=25))
    truth, answer, odds = map(np.array, zip(*rows, strict=True))
    return {"truth": truth, "answer": answer, "probabilities": odds / odds.sum(1, keepdims=True)}


def full_and_resampled(rules, stats, keys=None):
    """Our values, each with the cases that they are of: the full sample, then one resample."""
    cases = np.arange(len(stats["truth"]))
    patients = {"patient": tuple(str(case % 7) for case in cases)}
    weights = Resamples(Truth(tuple(Case(str(c)) for c in cases), None, patients), count=20).weights
    samples = sample(rules, stats, weights, keys)
    for way in (0, 1):
        drawn = np.repeat(cases, weights.blocks[0][weights.unit, way].astype(int))
        yield {key: row[way] for key, row in samples.items()}, [v[drawn] for v in stats.values()]


def classification(stats):
    return parse_rules({"kind": "classification", "labels": range(stats["probabilities"].shape[1])})


def assert_same(found, expected):
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-9, nan_ok=True)


@quick
@given(graded())
def test_grades_agree_with_scikit_learn(stats):
    rules = classification(stats)
    labels = list(rules.labels)
    for found, (truth, answer, _) in full_and_resampled(rules, stats):
        precision, _, f1, _ = sk.precision_recall_fscore_support(
            truth, answer, average="macro", zero_division=0
        )
        tn, fp = sk.multilabel_confusion_matrix(truth, answer)[:, 0].T
        expected = {
            "qwk": sk.cohen_kappa_score(truth, answer, labels=labels, weights="quadratic"),
            "kappa": sk.cohen_kappa_score(truth, answer, labels=labels),
            "accuracy": sk.accuracy_score(truth, answer),
            "f1": f1,
            "precision": precision,
            "sensitivity": sk.balanced_accuracy_score(truth, answer),
            "specificity": np.mean(tn / (tn + fp)) if (tn + fp).all() else np.nan,
        }
        expected["score"] = (expected["qwk"] + f1 + expected["specificity"]) / 3
        by_class = sk.precision_recall_fscore_support(
            truth, answer, labels=labels, zero_division=np.nan
        )
        for family, values in zip(("precision", "sensitivity", "f1"), by_class, strict=False):
            expected |= {f"{family}/{label}": value for label, value in enumerate(values)}
        assert_same(found, expected)


@quick
@given(graded(), st.sampled_from([None, ["auroc"]]))
def test_probabilities_agree_with_scikit_learn(stats, keys):
    rules = classification(stats)
    for found, (truth, _, probabilities) in full_and_resampled(rules, stats, keys):
        sides = [(truth == k, probabilities[:, k]) for k in np.unique(truth)]
        areas = [sk.roc_auc_score(*side) for side in sides] if len(sides) > 1 else [np.nan]
        expected = {"auroc": np.mean(areas)}
        if keys is None:
            expected["auprc"] = np.mean([sk.average_precision_score(*side) for side in sides])
            expected["brier"] = sk.brier_score_loss(truth, probabilities, labels=list(rules.labels))
        assert_same(found, expected)


def test_areas_are_exact_on_a_set_that_takes_several_blocks():
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, 20_000)
    risk = np.clip(0.3 * truth + random.random(len(truth)), 0, 1).round(4)
    stats = {"truth": truth, "answer": truth, "probabilities": np.column_stack([1 - risk, risk])}
    weights = Resamples(
        Truth(tuple(Case(str(i)) for i in range(len(truth))), None), count=300
    ).weights
    assert len(weights.blocks) > 1
    found = {key: row[-1] for key, row in sample(classification(stats), stats, weights).items()}
    drawn = weights.blocks[-1][weights.unit, -1].astype(int)
    assert drawn.sum() == len(truth)
    assert_same(
        found,
        {
            "auroc/1": sk.roc_auc_score(truth, risk, sample_weight=drawn),
            "auprc/1": sk.average_precision_score(truth, risk, sample_weight=drawn),
        },
    )


@quick
@given(graded())
def test_curves_agree_with_scikit_learn(stats):
    positive = np.append(stats["truth"] == 0, [True, False])
    scores = np.append(stats["probabilities"][:, 0], [0.5, 0.5])
    roc = sk.roc_curve(positive, scores, drop_intermediate=False)[:2]
    assert np.allclose(curves.roc_curve(positive, scores), roc)
    precision, recall, _ = sk.precision_recall_curve(positive, scores)
    assert np.allclose(
        curves.precision_recall_curve(positive, scores), [recall[-2::-1], precision[-2::-1]]
    )


@quick
@given(st.lists(st.tuples(st.integers(-80, 24), st.integers(-80, 24)), min_size=2, max_size=25))
def test_regression_agrees_with_scikit_learn(eighths):
    stats = dict(zip(("truth", "answer"), np.array(eighths).T / 8, strict=True))
    for found, (truth, answer) in full_and_resampled(parse_rules({"kind": "regression"}), stats):
        expected = {
            "r2": sk.r2_score(truth, answer) if np.ptp(truth) else np.nan,
            "mae": sk.mean_absolute_error(truth, answer),
            "rmse": sk.root_mean_squared_error(truth, answer),
            "bias": np.mean(answer - truth),
            "within_1d": np.mean(abs(answer - truth) <= 1),
        }
        assert_same(found, expected)


@pytest.mark.parametrize(
    ("side", "density"), [(12, 0.3), (120, 0.5), (400, 0.01), (400, 0.03), (2100, 0.00002)]
)
def test_each_way_of_measuring_borders_agrees_with_scipy(side, density):
    truth, answer = np.random.default_rng(side).random((2, side, side // 2)) < density
    truth[:5, :5] = answer[1:7, 2:6] = True
    first, second = (mask & ~ndimage.binary_erosion(mask) for mask in (truth, answer))
    there = ndimage.distance_transform_edt(~second)[first]
    back = ndimage.distance_transform_edt(~first)[second]
    found = overlap(truth, answer, tolerance=2)
    assert found.dsc == pytest.approx(2 * (truth & answer).sum() / (truth.sum() + answer.sum()))
    assert found.nsd == pytest.approx(np.mean(np.append(there, back) <= 2), abs=1e-12)
    hd95 = max(np.percentile(there, 95), np.percentile(back, 95))
    assert found.hd95 == pytest.approx(hd95, abs=1e-9)


def values(task, truth, answer, **options):
    metrics = evaluate(task, truth, {"a": answer}, **options)["a"].metrics
    return {key: estimate.value for key, estimate in metrics.items()}


def test_empty_masks_follow_the_stated_conventions():
    blank, half, full = np.zeros((3, 4)), np.repeat([[1, 1, 0, 0]], 3, axis=0), np.ones((3, 4))
    assert overlap(blank > 0, blank > 0, 1)[3:] == (1, 1, 0)
    assert overlap(blank > 0, full > 0, 1)[3:] == overlap(full > 0, blank > 0, 1)[3:] == (0, 0, 5)
    found = values(
        "segmentation", [blank, blank, full, full], [blank, full, blank, half], absent_masks="empty"
    )
    assert found["dsc"] == pytest.approx((1 + 0 + 0 + 2 / 3) / 4)
    assert found["dsc_present"] == pytest.approx((0 + 2 / 3) / 2)
    assert found["recall"] == pytest.approx((0 + 0.5) / 2)
    assert found["precision"] == pytest.approx((0 + 0 + 1) / 3)


def test_qwk_weights_come_from_the_declared_scale():
    truth, answer = [0, 0, 1, 1, 4, 4], [0, 1, 1, 4, 4, 1]
    assert values("classification", truth, answer)["qwk"] == pytest.approx(0.412, abs=5e-4)
    assert values("classification", truth, answer, labels=[0, 1, 4])["qwk"] == pytest.approx(4 / 7)


def test_top_label_calibration_error():
    probabilities = [[0.9, 0.05, 0.05], [0.05, 0.85, 0.1], [0.25, 0.25, 0.5]]
    found = values("classification", [0, 2, 2], probabilities)
    assert found["ece"] == pytest.approx((abs(1 - 0.9 - 0.85) + abs(1 - 0.5)) / 3)


def test_an_error_of_exactly_one_dioptre_is_within_one():
    assert values("regression", [1.2, 0.0], [2.2, 1.01])["within_1d"] == 0.5


def test_undefined_scores_are_none_and_do_not_rank():
    result = evaluate("regression", [0.1] * 7, {"a": np.arange(7)})
    assert (result["a"].metrics["r2"].value, result["a"].rank) == (None, None)
    assert "undefined" in result["a"].notes[-1]
    assert values("classification", [1, 1], [1, 1], labels=[0, 1])["kappa"] is None
