"""What the platform relies on, for every kind of task."""

import json
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from snellen_evaluator import InputError
from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.evaluation import evaluate_answers
from snellen_evaluator.figures import render
from snellen_evaluator.hard_cases import case_photo
from snellen_evaluator.kinds import KINDS, parse_rules
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import score

IDS = ["f3", "007", "a.png", "1e5", "é,x", "b_left"]
DECLARED = {
    "classification": {"labels": {10: "high", -1: "low", 2: ""}, "positive_from": 2},
    "segmentation": {"lesions": ["Spot", "Crack"], "ranking": {"nsd": 1, "dsc/Spot": 2}},
    "regression": {"unit": r"$\nonsense$"},
}
RETURNS = {
    "classification": lambda random: random.dirichlet([1, 1, 1]).astype(np.float32),
    "segmentation": lambda random: 255 * random.integers(0, 2, (9, 13)),
    "regression": lambda random: np.asarray(random.normal()),
}


@pytest.fixture(params=KINDS)
def rules(request):
    return parse_rules({"kind": request.param, **DECLARED[request.param]})


def cases_for(rules):
    lesions = getattr(rules, "lesions", [""])
    return tuple(Case(i, lesion, (9, 13) if lesion else None) for i in IDS for lesion in lesions)


def answers(rules, seed):
    random, cases = np.random.default_rng(seed), cases_for(rules)
    return rules.from_returns((RETURNS[rules.kind](random) for _ in cases), cases)


def test_rules_survive_a_store_that_reorders_keys(rules):
    stored = json.dumps(rules.model_dump(mode="json"))
    reordered = json.loads(stored, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    assert parse_rules(reordered).model_dump_json() == rules.model_dump_json()


def test_written_answers_are_read_back_exactly(rules, tmp_path):
    cases, given = cases_for(rules), answers(rules, 0)
    first, second = (tmp_path / f"{name}{rules.suffix}" for name in "ab")
    rules.write(given, cases, first)
    read = rules.read(first, cases)
    rules.write(read, cases, second)
    assert first.read_bytes() == second.read_bytes()
    truth = Truth(cases, answers(rules, 1))
    np.testing.assert_equal(rules.tally(truth, read), rules.tally(truth, given))


def test_stored_statistics_give_the_same_scores(rules, tmp_path):
    truth = Truth(cases_for(rules), answers(rules, 0))
    stats, resamples = rules.tally(truth, answers(rules, 1)), Resamples(truth)
    np.savez(tmp_path / "stats.npz", **stats)
    with np.load(tmp_path / "stats.npz", allow_pickle=False) as stored:
        found = score(rules, stored, resamples)
    assert found.metrics == score(rules, stats, resamples).metrics
    assert list(found.metrics) == ["score", *rules.catalogue()]
    assert found.draws.shape == (1000,)


@pytest.mark.parametrize("bad", [np.nan, np.inf, [], [[1, 2], [3, 4]], "2", 1j])
def test_the_first_bad_return_stops_a_run(rules, bad):
    def returns():
        yield np.asarray(bad)
        pytest.fail("A second answer was asked for.")

    with pytest.raises(InputError, match="f3"):
        rules.from_returns(returns(), cases_for(rules))


def test_too_few_returns_are_refused(rules):
    with pytest.raises(InputError, match="There are 1 answers for"):
        rules.from_returns([RETURNS[rules.kind](np.random.default_rng(0))], cases_for(rules))


def test_a_grade_may_be_returned_in_any_numeric_form_but_not_mixed_with_probabilities():
    rules, cases = (
        parse_rules({"kind": "classification", "labels": [0, 1, 2]}),
        list(map(Case, "abc")),
    )
    assert rules.from_arrays([True, [[2.0]], np.uint8(0)], cases).labels.tolist() == [1, 2, 0]
    with pytest.raises(InputError, match="b: grades and probabilities are mixed"):
        rules.from_arrays([1, [0, 1, 0], 1], cases)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"kind": "regression", "ranking": ["r2", "mae"]}, "mixes"),
        ({"kind": "regression", "ranking": ["bias"]}, "cannot rank"),
        ({"kind": "regression", "ranking": {"r2": 0}}, "greater than 0"),
        ({"kind": "regression", "metrics": ["qwk"]}, "qwk: no such metric"),
        ({"kind": "classification", "labels": [0, 0, 1]}, "twice"),
        ({"kind": "classification", "labels": [0, 1], "positive_from": 0}, "positive_from"),
        ({"kind": "segmentation", "lesions": ["../up"]}, "lesions"),
        ({"kind": "segmentation", "lesions": ["a b", "A_B"]}, "same name"),
    ],
)
def test_unusable_rules_are_refused(declared, message):
    with pytest.raises(ValidationError, match=message):
        parse_rules(declared)


def test_every_figure_is_drawn_and_names_stay_text(rules):
    cases, name = cases_for(rules), r"$\nonsense$ <b> 上海"
    truth = Truth(cases, answers(rules, 0), {"site": (name, "b") * (len(cases) // 2)})
    entries = {name: answers(rules, 1), "other": answers(rules, 2)}
    result = evaluate_answers(rules, truth, entries, by=["site"])
    plots = [*result.plots, *result[name].plots]
    assert len({plot.key for plot in plots}) == len(plots) >= 3
    for plot in plots:
        assert ElementTree.fromstring(render(plot.draw())).tag.endswith("svg")


def test_a_hard_cases_photo_shows_the_truths_outline_and_what_entries_marked():
    rules = parse_rules({"kind": "segmentation", "lesions": ["spot"]})
    cases, (true, marked) = (Case("a", "spot", (64, 64)),), np.zeros((2, 64, 64), bool)
    true[8:24, 8:24] = marked[32:, 32:] = True
    truth = Truth(cases, rules.from_returns([true], cases))
    jpeg = case_photo(
        rules, truth, [rules.from_returns([marked], cases)], 0, np.zeros((64, 64, 3), np.uint8)
    )
    photo = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert photo[7, 15].min() > 200 > 30 > photo[15, 15].max()
    assert photo[48, 48, 0] > 150 > 60 > photo[48, 48, 2]
