import tracemalloc
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.metrics import cohen_kappa_score

from snellen_evaluator import InputError, evaluate
from snellen_evaluator.cases import Case, Truth, TruthSource
from snellen_evaluator.ensembles.greedy import select
from snellen_evaluator.ensembles.recipes import Recipe, combine
from snellen_evaluator.files.masks import Mask
from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.kinds.classification import Grades

from tests.shared_data import DATA, needs_data

GRADING = parse_rules({"kind": "classification", "labels": [0, 1, 4]})
VALUES = parse_rules({"kind": "regression"})
MASKS = parse_rules({"kind": "segmentation", "lesions": ["Spot", "Fuchs_Spot"]})


def combined(rules, method, *members, cases=(), **weights):
    recipe = Recipe.parse(rules, method, weights)
    return combine(rules, recipe, dict(zip("abcdefghi", members, strict=False)), cases)


def grades(*labels):
    return [Grades(np.array([label])) for label in labels]


def likely(*rows):
    return [GRADING.from_probabilities(np.array([row], float)) for row in rows]


@pytest.mark.parametrize(
    ("method", "members", "expected"),
    [
        ("vote", grades(0, 0, 4), 0),
        ("vote", grades(0, 0, 1, 1, 4), 1),
        ("vote", likely([0.9, 0.1, 0], [0.4, 0.6, 0]), 0),
        # Grade 4 is the likeliest on average, but is not in the tie.
        ("vote", likely([0.55, 0, 0.45], [0, 0.51, 0.49]), 0),
        ("vote", likely([0.6, 0.4, 0], [0.4, 0.6, 0]), 1),
        ("vote", [*likely([0.9, 0.1, 0]), *grades(1)], 1),
        ("mean", likely([0.55, 0, 0.45], [0, 0.51, 0.49]), 4),
        # In floating point, 0.1 + 0.8 is not 0.7 + 0.2.
        ("mean", likely([0.1, 0.7, 0.2], [0.8, 0.2, 0]), 1),
        ("median", grades(0, 1, 4), 1),
        ("median", grades(0, 0, 4, 4), 4),
    ],
)
def test_grades_follow_the_tie_rules_in_any_order(method, members, expected):
    for order in permutations(members):
        assert combined(GRADING, method, *order).labels.tolist() == [expected]


@given(st.lists(st.tuples(st.floats(-1e12, 1e12), st.floats(1e-6, 1e6)), min_size=2, max_size=9))
def test_a_weighted_mean_is_the_same_to_the_last_bit_in_reverse(members):
    def mean(pairs):
        weights = dict(zip("abcdefghi", (weight for _, weight in pairs), strict=False))
        return combined(VALUES, "weighted", *(np.array([value]) for value, _ in pairs), **weights)[
            0
        ]

    values, weights = zip(*members, strict=True)
    assert mean(members) == mean(members[::-1])
    assert min(values) <= mean(members) <= max(values)
    assert mean(members) == pytest.approx(np.average(values, weights=weights), abs=1e-3)


def test_a_pixel_needs_a_strict_majority_unless_its_lesion_has_another_method():
    members = [(Mask.of(np.arange(5)[None] > k),) * 2 for k in range(4)]
    cases = (Case("a", "Fuchs_Spot", (1, 5)), Case("a", "Spot", (1, 5)))

    def marked(method):
        return [mask.pixels().sum() for mask in combined(MASKS, method, *members, cases=cases)]

    assert [marked(method) for method in ("vote", "or", "and")] == [[2, 2], [4, 4], [1, 1]]
    assert marked("and,fuchs spot=or") == [4, 1]


def test_combining_masks_holds_one_image_at_a_time():
    pixels = np.zeros((400, 400), bool)
    pixels[100:200, 50:300] = True

    def peak(images):
        members = [(Mask.of(pixels),) * images] * 3
        tracemalloc.start()
        result = combined(MASKS, "vote", *members)
        MASKS.combining().likeness(members)
        kept, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(result) == images
        return most - kept

    assert peak(100) < peak(5) + pixels.nbytes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ensembles": ["mean"]}, "Mean does not fit: it needs probabilities, and a, b gave none"),
        ({"ensembles": ["or"]}, "OR does not fit: only masks .* Use vote, median"),
        ({"ensembles": ["best"]}, "'best' is not a method"),
        ({"ensembles": ["vote,Spot=or"]}, "no lesion 'Spot'"),
        ({"ensembles": ["vote,median"]}, "gives two methods"),
        ({"ensembles": ["vote"], "weights": {"a": 2}}, "Only the method weighted takes weights"),
    ],
)
def test_a_method_that_cannot_be_used_says_why(options, message):
    with pytest.raises(InputError, match=message):
        evaluate("classification", [0, 1, 2], {"a": [0, 1, 2], "b": [0, 1, 1]}, **options)


def test_gain_leave_one_out_and_agreement_on_a_case_checked_by_hand():
    truth = np.arange(40.0)
    members = {"low": truth - 2, "high": truth + 1, "copy": truth + 1}
    result = evaluate("regression", truth, members, ranking=["mae"], ensembles=["mean"])
    (analysis,), entry = result.ensembles, result["mean ensemble"]
    assert (entry.kind, entry.rank, entry.metrics["mae"].value) == ("ensemble", None, 0)
    assert analysis.gains[0].difference == -1
    assert [(m.name, m.without.value, m.mean_agreement) for m in analysis.members] == [
        ("copy", 0.5, 1.5),
        ("high", 0.5, 1.5),
        ("low", 1, 3),
    ]
    assert analysis.identical == (("copy", "high"),)


@pytest.mark.parametrize("ranking", ["mae", "r2"])
def test_the_verdict_knows_which_way_is_better(ranking):
    random, truth = np.random.default_rng(0), np.arange(300.0) / 30
    members = {name: truth + random.normal(size=300) for name in "abcd"}
    result = evaluate("regression", truth, members, ranking=[ranking], ensembles=["mean"])
    assert "is better than its best member" in result.ensembles[0].verdict


def test_greedy_selection_passes_a_step_that_gains_nothing():
    labels = np.array([0, 1, 4] * 6)

    def wrong_on(*cases):
        return Grades(np.where(np.isin(range(18), cases), np.roll(labels, -1), labels))

    answers = {
        "a": wrong_on(0),
        "b": wrong_on(3, 6),
        "c": wrong_on(9, 12),
        "d": wrong_on(*range(13)),
    }
    truth = Truth(GRADING.cases_of(labels), Grades(labels))
    found = select(GRADING, truth, answers, ["vote", "mean"])
    assert (found.members[0], sorted(found.members), found.score) == ("a", ["a", "b", "c"], 1)
    with pytest.raises(InputError, match="needs probabilities"):
        select(GRADING, truth, answers, ["mean"])


@needs_data
def test_ensembles_of_mmacs_nine_models_equal_numpys():
    folder = DATA / "mmac-task1"
    paths = sorted((folder / "predictions").glob("*.csv"))
    rules = parse_rules({"kind": "classification", "labels": range(5)})
    truth = rules.read_truth(TruthSource(folder / "truth.csv"))
    frames = [pd.read_csv(path).sort_values("image") for path in paths]
    labels = np.array([frame["myopic_maculopathy_grade"] for frame in frames])
    each = np.array([frame[[f"prob_{k}" for k in range(5)]] for frame in frames])
    mean, weighted = each.mean(axis=0), np.average(each, axis=0, weights=range(1, 10))
    votes = np.array([np.bincount(column, minlength=5) for column in labels.T])
    expected = {
        "vote": (votes + mean / 2).argmax(axis=1),
        "mean": mean.argmax(axis=1),
        "weighted": weighted.argmax(axis=1),
        "median": np.median(labels, axis=0),
    }
    weights = {path.stem: weight for weight, path in enumerate(paths, 1)}
    result = evaluate(rules, folder / "truth.csv", paths, ensembles=list(expected), weights=weights)
    for method, direct in expected.items():
        entry = result[f"{method} ensemble"]
        assert_array_equal(entry.stats["answer"], direct)
        qwk = cohen_kappa_score(truth.answers.labels, direct, weights="quadratic")
        assert entry.metrics["qwk"].value == pytest.approx(qwk, abs=1e-12)
    assert_allclose(result["mean ensemble"].stats["probabilities"], mean, atol=1e-12)
    assert_allclose(result["weighted ensemble"].stats["probabilities"], weighted, atol=1e-12)
    assert result.ensembles[0].identical == (("rebalanced", "rebalanced_copy"),)


@needs_data
def test_ensembles_of_drives_five_algorithms_against_the_second_observer_equal_numpys():
    folder = DATA / "drive-vessels"

    def masks(path):
        return np.array(
            [np.asarray(Image.open(f).convert("L")) > 0 for f in sorted(path.iterdir())]
        )

    def dsc(answer):
        return np.mean(2 * (answer & truth).sum((1, 2)) / (answer.sum((1, 2)) + truth.sum((1, 2))))

    paths, observer = sorted((folder / "predictions").iterdir()), folder / "readers/second_observer"
    truth, each = masks(folder / "truth"), np.array([masks(path) for path in paths])
    expected = {"vote": each.sum(axis=0) >= 3, "or": each.any(axis=0), "and": each.all(axis=0)}
    result = evaluate(
        "segmentation", folder / "truth", paths, ensembles=list(expected), readers=[observer]
    )
    gaps = {row.entry: row.difference for row in result.reader_comparisons}
    for method, direct in expected.items():
        name = f"{method} ensemble"
        assert result[name].metrics["dsc"].value == pytest.approx(dsc(direct), abs=1e-12)
        assert gaps[name] == pytest.approx(dsc(direct) - dsc(masks(observer)), abs=1e-12)
    without = {member.name: member.without.value for member in result.ensembles[0].members}
    assert without["crfs"] == pytest.approx(dsc(each[1:].sum(axis=0) >= 3), abs=1e-12)
    assert result["second_observer"].metrics["dsc"].value == pytest.approx(0.787928, abs=1e-6)
