import numpy as np
import pytest
from scipy import stats

from snellen_evaluator import InputError, evaluate
from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.comparison import all_pairs, holm
from snellen_evaluator.evaluation import Evaluation, evaluate_answers
from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.ranking import Standing, standings
from snellen_evaluator.ranking_rules import rank_by_rules

TRUTH = np.random.default_rng(0).normal(size=200)
NOISE = np.random.default_rng(1).normal(size=(3, 200))
ENTRIES = {"poor": TRUTH + 2 * NOISE[0], "good": TRUTH + NOISE[1], "copy": TRUTH + NOISE[1]}


def test_equal_scores_share_a_rank_and_split_the_chance_of_first():
    values = [0.5, 0.1 + 0.2 + 0.4, None, 0.7]
    found = standings(values, [np.full(100, v or np.nan) for v in values], lower_is_better=False)
    assert [(each.rank, each.first) for each in found] == [(3, 0), (1, 0.5), (None, None), (1, 0.5)]
    assert standings([], [], lower_is_better=False) == []


def test_the_rank_interval_leaves_out_rare_ranks():
    steady, erratic = np.zeros(1000), np.repeat([-1.0, 1.0], [20, 980])
    found = standings([0, 1], [steady, erratic], lower_is_better=True)
    assert found[1] == Standing(rank=2, rank_low=2, rank_high=2, first=0.02)
    erratic[:30] = -1
    assert standings([0, 1], [steady, erratic], lower_is_better=True)[1].rank_low == 1


def test_ranks_have_no_interval_when_too_many_resamples_are_undefined():
    draws = np.repeat([np.nan, 1], [10, 90])
    assert standings([1], [draws], lower_is_better=False) == [Standing(rank=1)]


def test_holm_steps_down_and_ignores_undefined_tests():
    found = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9]))
    assert found == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.9], nan_ok=True)


def test_a_pair_is_tested_by_the_spread_of_its_resampled_differences():
    entries = {"b": (0.5, NOISE[0]), "unscored": (None, NOISE[2]), "a": (3.0, NOISE[1])}
    (pair,) = all_pairs(entries, lower_is_better=False)
    drawn = NOISE[1] - NOISE[0]
    assert (pair.first, pair.second, pair.difference) == ("a", "b", 2.5)
    assert (pair.low, pair.high) == pytest.approx(np.percentile(drawn, [2.5, 97.5]))
    assert pair.p == pytest.approx(2 * stats.norm.sf(2.5 / drawn.std(ddof=1)))


def test_identical_entries_tie_in_order_of_arrival_with_p_of_one():
    result = evaluate("regression", TRUTH, ENTRIES, ranking=["mae"])
    assert [(e.name, e.rank) for e in result.entries] == [("good", 1), ("copy", 1), ("poor", 3)]
    same, different, _ = result.pairs
    assert (same.difference, same.low, same.high, same.p, same.p_adjusted) == (0, 0, 0, 1, 1)
    assert different.high < 0
    assert different.p_adjusted == pytest.approx(3 * different.p, abs=0)
    assert (
        "do not separate good from copy. It is significantly ahead of 1 of 2" in result.first_place
    )


def test_two_entries_are_compared_on_every_metric():
    result = evaluate("regression", TRUTH, {name: ENTRIES[name] for name in ("poor", "good")})
    rows = {row.key: row for row in result.head_to_head}
    assert list(rows) == ["score", "r2", "mae", "within_1d", "rmse", "bias"]
    gain = abs(NOISE[1]) - abs(2 * NOISE[0])
    assert rows["mae"].difference == pytest.approx(gain.mean())
    assert rows["mae"].high - rows["mae"].low == pytest.approx(3.92 * stats.sem(gain), rel=0.1)
    assert rows["score"].p == pytest.approx(result.pairs[0].p, abs=0)
    assert result.first_place.startswith("good is significantly ahead of every other ranked entry")


def test_only_models_take_a_rank():
    truth = Truth(tuple(Case(f"{i:03}") for i in range(200)), TRUTH)
    kinds = {"good": "ensemble", "copy": "reader"}
    result = evaluate_answers(parse_rules({"kind": "regression"}), truth, ENTRIES, kinds=kinds)
    assert [(e.name, e.rank) for e in result.entries] == [
        ("poor", 1),
        ("good", None),
        ("copy", None),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_rivals_beaten_follows_scipys_wilcoxon_test_with_ties_and_zeros(seed):
    values = np.random.default_rng(seed).binomial(6, np.linspace(0.4, 0.6, 8), (30, 8)).T / 4

    def beats(first, second):
        test = stats.wilcoxon(first, second, correction=True, alternative="less", method="approx")
        return test.pvalue < 0.05

    expected = [
        np.mean([beats(a, b) for b in np.delete(values, i, 0)]) for i, a in enumerate(values)
    ]
    places = rank_by_rules(values, lower_is_better=True)["test_then_rank_none"]
    assert [place.value for place in places] == pytest.approx(expected)


def test_another_rule_can_crown_another_entry():
    entries = {"steady": np.full(9, 0.5), "outlier": np.append(np.zeros(8), 9)}
    (table,) = evaluate("regression", np.zeros(9), entries).other_rankings
    ranks = {entry.name: [place.rank for place in entry.places[:3]] for entry in table.entries}
    assert ranks == {"steady": [1, 2, 2], "outlier": [2, 1, 1]}


def grouped(name, cells, **columns):
    result = evaluate("regression", TRUTH, ENTRIES, columns={name: cells, **columns}, by=[name])
    return {group.name: group for group in result["good"].subgroups[0].groups}


def test_a_subgroup_has_the_values_and_counts_of_its_own_cases():
    cells = ["Male"] * 60 + ["male"] * 60 + ["female"] * 70 + [None] * 10
    groups = grouped("Sex", cells, patient=np.arange(200) // 2)
    assert [(name, g.cases, g.units, g.small) for name, g in groups.items()] == [
        ("Male", 120, 60, False),
        ("female", 70, 35, False),
        ("Not recorded", 10, 5, True),
    ]
    mae = groups["female"].metrics["mae"]
    assert mae.low < mae.value < mae.high
    assert mae.value == pytest.approx(abs(NOISE[1, 120:190]).mean())


def test_ages_fall_in_decades_measurements_in_quartiles_and_codes_stay():
    assert list(grouped("age", 38 + np.arange(200) % 13)) == ["30 to 39", "40 to 49", "50 to 59"]
    assert list(grouped("height", range(200))) == [
        "0 to 49",
        "50 to 99",
        "100 to 149",
        "150 to 199",
    ]
    assert list(grouped("centre", np.arange(200) % 12)) == [str(code) for code in range(12)]
    with pytest.raises(InputError, match="200 values"):
        grouped("remark", [f"text {i}" for i in range(200)])


def test_hard_cases_are_those_that_most_entries_get_wrong_worst_first():
    entries = {"a": [1, 0, 0, 2, 1], "b": [1, 0, 0, 2, 2], "c": [0, 1, 1, 2, 2]}
    hard = evaluate("classification", [0, 1, 2, 2, 2], entries, hardest=2).hard_cases
    assert hard.total == 3
    assert [(case.image, case.truth, case.wrong) for case in hard.cases] == [
        ("2", "Grade 2", 3),
        ("0", "Grade 0", 2),
    ]
    assert [(each.answer, each.wrong, each.entries) for each in hard.cases[1].answers] == [
        ("Grade 1", True, ("a", "b")),
        ("Grade 0", False, ("c",)),
    ]


def test_an_evaluation_survives_being_stored_as_json():
    result = evaluate("regression", TRUTH, ENTRIES, columns={"eye": "LR" * 100}, by=["eye"])
    assert (
        Evaluation.model_validate_json(result.model_dump_json()).model_dump() == result.model_dump()
    )
