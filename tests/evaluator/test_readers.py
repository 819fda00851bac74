import csv

import numpy as np
import pytest
from matplotlib.text import Text
from scipy import stats as scipy_stats
from sklearn.metrics import cohen_kappa_score, recall_score

from snellen_evaluator.cases import Case, Truth, TruthSource
from snellen_evaluator.errors import InputError
from snellen_evaluator.figures import render
from snellen_evaluator.kinds import infer_rules, infer_rules_from_reads
from snellen_evaluator.kinds.classification import Classification, Grades
from snellen_evaluator.kinds.regression import Regression
from snellen_evaluator.readers.inference import Jackknife, obuchowski_rockette
from snellen_evaluator.readers.loading import load_reads
from snellen_evaluator.readers.panel import Panel, agreement_only, compare_with_readers
from snellen_evaluator.readers.reading import Reads
from snellen_evaluator.resampling import Resamples, Weights

from tests.shared_data import DATA, needs_data

BINARY, GRADES = Classification(labels=[0, 1]), Classification(labels=range(4))


def cases_of(count):
    return tuple(Case(f"{i:04}") for i in range(count))


def rated(ratings):
    share = np.array(ratings, float) / 100
    return BINARY.from_probabilities(np.column_stack([1 - share, share]))


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def noisy(labels, wrong, seed):
    random = np.random.default_rng(seed)
    guesses = random.integers(0, 4, len(labels))
    return Grades(np.where(random.random(len(labels)) < wrong, guesses, labels))


def panel_of(models, readers, count=300, **options):
    """Each of `models` and `readers` guesses on that share of the cases."""
    labels = np.arange(count) % 4
    patients = {"patient": tuple(str(i // 2) for i in range(count))}
    truth = Truth(cases_of(count), Grades(labels), patients)
    reads = {
        f"Dr {i}": Reads(truth.cases, noisy(labels, wrong, i)) for i, wrong in enumerate(readers)
    }
    entries = {
        name: GRADES.tally(truth, noisy(labels, wrong, 100 + i))
        for i, (name, wrong) in enumerate(models.items())
    }
    return compare_with_readers(GRADES, truth, reads, entries, Resamples(truth), **options)


@needs_data
def test_one_algorithm_against_nine_radiologists_matches_rjafroc():
    rows = table(DATA / "oracles/cad_vs_readers/ratings.csv")
    truth = Truth(cases_of(len(rows)), Grades(np.array([int(row["truth"]) for row in rows])))
    answers = {name: rated([row[name] for row in rows]) for name in list(rows[0])[2:]}
    entries = {"cad": BINARY.tally(truth, answers.pop("cad"))}
    reads = {name: Reads(truth.cases, given) for name, given in answers.items()}
    panel = compare_with_readers(BINARY, truth, reads, entries, Resamples(truth), keys=["auroc"])
    (found,) = panel.comparisons
    assert panel.mean.metrics["auroc"].value == pytest.approx(0.8486631944, abs=1e-9)
    assert (found.p, found.mmac_p) == pytest.approx((0.3210474343, 0.0123590876), abs=1e-9)
    assert (found.low, found.high) == pytest.approx((-0.0944709910, 0.0309987688), abs=1e-9)
    assert found.df == pytest.approx(877.8863783)
    assert found.outcome == "unsettled"


@needs_data
def test_two_treatments_match_mrmcaov():
    rows = table(DATA / "oracles/vandyke_mrmc/vandyke.csv")

    def auroc(reader, treatment):
        own = [row for row in rows if (row["reader"], row["treatment"]) == (reader, treatment)]
        truth = Truth(cases_of(len(own)), Grades(np.array([int(row["truth"]) for row in own])))
        stats = BINARY.tally(truth, rated([row["rating"] for row in own]))
        return BINARY.measure(stats, Jackknife.of(np.arange(len(own))), ["auroc"])["auroc"]

    found = obuchowski_rockette(np.array([auroc(r, "1") - auroc(r, "2") for r in "12345"]))
    assert (found.difference, found.p) == pytest.approx((-0.04380032, 0.05166569), abs=1e-8)
    assert found.df == pytest.approx(15.25967)


@needs_data
def test_seven_pathologists_agree_as_scikit_learn_says():
    path = DATA / "seven-pathologists/grades.tsv"
    rules = infer_rules_from_reads("classification", [path])
    panel = agreement_only(rules, load_reads(rules, {"grades": path}))
    assert ([row.name for row in panel.readers], panel.cases) == (list("ABCDEFG"), 118)
    grades = dict(zip("ABCDEFG", np.loadtxt(path, int, skiprows=1).T[1:], strict=True))
    assert len(panel.agreement.pairs) == 21
    for pair in panel.agreement.pairs:
        a, b = grades[pair.first], grades[pair.second]
        qwk = cohen_kappa_score(a, b, labels=range(1, 6), weights="quadratic")
        assert pair.values == pytest.approx((qwk, cohen_kappa_score(a, b), np.mean(a == b)))
    votes = np.array([(np.array(list(grades.values())) == g).sum(0) for g in range(1, 6)])
    observed, chance = ((votes**2).sum(0) - 7).mean() / 42, ((votes.mean(1) / 7) ** 2).sum()
    fleiss = panel.agreement.overall[0].estimate
    assert fleiss.low < fleiss.value == pytest.approx((observed - chance) / (1 - chance))


@needs_data
def test_vessel_algorithms_against_the_second_observer():
    folder = DATA / "drive-vessels"
    rules = infer_rules("segmentation", TruthSource(folder / "truth"))
    truth = rules.read_truth(TruthSource(folder / "truth"))
    reads = load_reads(rules, {"observer": folder / "readers/second_observer"}, truth.cases)
    entries = {
        name: rules.tally(truth, rules.read(folder / "predictions" / name, truth.cases))
        for name in ("v_gan", "hed")
    }
    panel = compare_with_readers(rules, truth, reads, entries, Resamples(truth))
    assert panel.mean.metrics["dsc"].value == pytest.approx(0.787928, abs=1e-6)
    best, worst = panel.comparisons
    assert best.difference == pytest.approx(0.809373 - 0.787928, abs=2e-6)
    assert (best.outcome, worst.outcome, panel.agreement) == ("better", "worse", None)
    assert best.verdict.endswith("This speaks of that reader only.")
    theirs = rules.tally(truth, reads["observer"].answers)["dsc"]
    expected = scipy_stats.mannwhitneyu(entries["v_gan"]["dsc"], theirs).pvalue
    assert (best.mmac_p, best.mmac_p_bonferroni) == pytest.approx((expected, 2 * expected))
    assert render(panel.plots()[0].draw()).startswith(b"<?xml")


def test_the_jackknife_equals_leaving_each_patient_out():
    labels, unit = np.arange(40) % 4, np.arange(40) // 3
    answer = noisy(labels, 0.5, 0).labels
    stats = {"truth": labels, "answer": answer}
    found = GRADES.measure(stats, Jackknife.of(unit), ["sensitivity"])["sensitivity"]
    kept = [unit != left_out for left_out in range(-1, 14)]
    assert found == pytest.approx(
        [recall_score(labels[k], answer[k], average="macro") for k in kept]
    )
    errors = Regression().measure(stats, Jackknife.of(unit), ["mae"])["mae"]
    assert errors == pytest.approx([np.abs(labels - answer)[k].mean() for k in kept])


def test_the_icc_matches_shrout_and_fleiss():
    judges = [[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]
    icc = Regression().reading().coefficient.measure(np.array(judges, float), Weights.plain(6))
    assert icc == pytest.approx([0.29], abs=0.005)


def test_verdicts_use_holm_over_entries_and_metrics():
    panel = panel_of({"good": 0.05, "level": 0.3, "bad": 0.7}, [0.28, 0.3, 0.32, 0.3], margin=0.15)
    found = {(c.entry, c.metric): c for c in panel.comparisons}
    outcomes = [found[name, "sensitivity"].outcome for name in ("good", "level", "bad")]
    assert outcomes == ["better", "unsettled", "worse"]
    least = min(panel.comparisons, key=lambda c: c.p)
    assert least.p_adjusted == pytest.approx(6 * least.p, rel=1e-9, abs=0)
    assert found["good", "sensitivity"].verdict.startswith(
        "good is better than the mean of the 4 readers on sensitivity (difference +0."
    )
    assert [found[name, "sensitivity"].non_inferior for name in ("level", "bad")] == [True, False]
    assert Panel.model_validate_json(panel.model_dump_json()) == panel


def test_a_lower_error_is_better_and_its_margin_lies_above():
    values, random = np.linspace(-9, 0, 200), np.random.default_rng(0)
    rules, truth = Regression(), Truth(cases_of(200), values)
    reads = {name: Reads(truth.cases, values + random.normal(0, 1, 200)) for name in "ABC"}
    entries = {
        name: rules.tally(truth, values + random.normal(0, spread, 200))
        for name, spread in {"close": 0.2, "far": 3}.items()
    }
    panel = compare_with_readers(rules, truth, reads, entries, Resamples(truth), margin=0.25)
    found = [(c.outcome, c.non_inferior, c.mmac_p) for c in panel.comparisons]
    assert found == [("better", True, None), ("worse", False, None)]


def test_a_difference_that_never_varies_is_not_tested():
    panel = panel_of({"perfect": 0}, [0, 0, 0], margin=0.1)
    found = {(c.p, c.mmac_p, c.outcome, c.non_inferior) for c in panel.comparisons}
    assert found == {(None, None, "undefined", None)}


def test_identical_readers_use_the_normal_distribution():
    row = np.concatenate([[0.1], 0.1 + np.linspace(-0.01, 0.01, 30)])
    error = np.sqrt(29 * row[1:].var())
    found = obuchowski_rockette(np.array([row, row, row]))
    assert found.p == pytest.approx(2 * scipy_stats.norm.sf(0.1 / error))
    assert found.low == pytest.approx(0.1 - 1.959964 * error)


def test_an_unfinished_reader_is_neither_counted_nor_dropped_in_silence():
    labels = np.arange(60) % 4
    truth, given = Truth(cases_of(60), Grades(labels)), noisy(labels, 0.5, 1)
    reads = {
        "Done": Reads(truth.cases, noisy(labels, 0.3, 2)),
        "Halfway": Reads(truth.cases[20:], Grades(labels[20:])),
    }
    arguments = (GRADES, truth, reads, {"model": GRADES.tally(truth, given)}, Resamples(truth))
    with pytest.raises(InputError, match="Of the 60 cases, Halfway has read 40"):
        compare_with_readers(*arguments)
    panel = compare_with_readers(*arguments, shared_cases=True)
    assert panel.coverage.startswith("Only the 40 cases that every reader has read.")
    expected = recall_score(labels[20:], given.labels[20:], average="macro")
    assert panel.entries[0].metrics["sensitivity"].value == pytest.approx(expected)
    assert panel.readers[1].metrics["sensitivity"].value == 1


def test_no_label_covers_another_among_forty_long_names():
    names = {f"The Institute of Very Long Names, $team$ {i}": 0.2 + i / 400 for i in range(40)}
    figure = panel_of(names, [0.2, 0.25, 0.3, 0.3, 0.35]).plots()[0].draw()
    figure.draw_without_rendering()
    texts = [*figure.axes[0].texts, *figure.legends[0].texts]
    boxes = [Text.get_window_extent(text).padded(-1) for text in texts]
    assert len(boxes) == 45 + 46
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
