"""Published values, from other people's implementations."""

import numpy as np
import pandas as pd
import pytest

from snellen_evaluator import evaluate
from snellen_evaluator.metrics.overlap import overlap
from snellen_evaluator.metrics.probabilities import net_benefit, reliability
from snellen_evaluator.ranking_rules import rank_by_rules

from tests.shared_data import DATA, needs_data

pytestmark = needs_data


def oracle(name):
    return pd.read_csv(DATA / "oracles" / name)


def test_nine_real_models_get_the_values_of_scikit_learn():
    folder = DATA / "mmac-task1"
    result = evaluate("classification", folder / "truth.csv", (folder / "predictions").iterdir())
    expected = pd.read_csv(folder / "expected.csv", index_col="entry")
    assert len(expected) == len(result.entries) == 9
    for name, row in expected.iterrows():
        found = {key: result[name].metrics[key].value for key in row.index}
        assert found == pytest.approx(row.to_dict(), abs=1e-9)
    assert result["rebalanced"].rank == result["rebalanced_copy"].rank


def test_vessel_masks_get_their_mean_dsc():
    folder = DATA / "drive-vessels"
    entries = [*(folder / "predictions").iterdir(), folder / "readers" / "second_observer"]
    result = evaluate("segmentation", folder / "truth", entries)
    assert {entry.name: round(entry.metrics["dsc"].value, 6) for entry in result.entries} == {
        "crfs": 0.779086,
        "driu": 0.737820,
        "hed": 0.682599,
        "n4_fields": 0.790053,
        "v_gan": 0.809373,
        "second_observer": 0.787928,
    }


def kappa_metrics(table):
    cells = oracle("kappa_tables/tables.csv").query(f"table == '{table}'")
    first, second = (
        np.repeat(cells[rater].to_numpy(), cells["count"]) for rater in ("rater_a", "rater_b")
    )
    return evaluate("classification", first, {"b": second})["b"].metrics


@pytest.mark.parametrize(("table", "kappa"), [("sas_skin", 0.3449), ("sas_table10", 0.4842)])
def test_kappa_of_sas_examples(table, kappa):
    assert kappa_metrics(table)["kappa"].value == pytest.approx(kappa, abs=5e-5)


def test_stuarts_vision_table_gets_its_kappas_and_asymptotic_interval():
    metrics = kappa_metrics("stuart_vision")
    assert metrics["kappa"].value == pytest.approx(0.5953888281, abs=1e-9)
    assert metrics["qwk"].value == pytest.approx(0.7023342525, abs=1e-9)
    assert (metrics["qwk"].low, metrics["qwk"].high) == pytest.approx((0.6859, 0.7188), abs=0.002)


def test_auroc_of_an_algorithm_and_nine_radiologists():
    ratings = oracle("cad_vs_readers/ratings.csv").drop(columns="case")
    truth = ratings.pop("truth")
    scaled = (ratings - ratings.min()) / (ratings.max() - ratings.min())
    entries = {name: np.column_stack([1 - p, p]) for name, p in scaled.items()}
    areas = {
        e.name: e.metrics["auroc"].value for e in evaluate("classification", truth, entries).entries
    }
    assert areas.pop("cad") == pytest.approx(0.8169270833, abs=1e-9)
    assert np.mean(list(areas.values())) == pytest.approx(0.8486631944, abs=1e-9)


def test_all_75_ranks_of_challenger():
    data, expected = (oracle(f"challenger_rankings/{n}.csv") for n in ("data_matrix", "expected"))
    assert len(expected) == 75
    for (task, method), rows in expected.groupby(["task", "method"]):
        values = data[data.task == task].pivot(index="alg_name", columns="case", values="value")
        places = rank_by_rules(values.loc[rows.algorithm].to_numpy(), lower_is_better=False)[method]
        assert [place.rank for place in places] == rows["rank"].tolist()
        assert [place.value for place in places] == pytest.approx(rows.value.tolist(), abs=1e-9)


def test_net_benefit_of_dcurves():
    people = oracle("dcurves_binary/df_binary.csv").assign(all=1, none=0)
    curves = dict(iter(oracle("dcurves_binary/expected_famhistory.csv").groupby("variable")))
    curves["cancerpredmarker"] = oracle("dcurves_binary/expected_cancerpredmarker_harm.csv")
    assert len(curves) == 4
    for name, curve in curves.items():
        curve = curve[curve.threshold > 0]
        harm = 0.02 if "harm" in curve else 0
        found = net_benefit(
            people.cancer.to_numpy() == 1, people[name].to_numpy(), curve.threshold.to_numpy(), harm
        )
        assert found == pytest.approx(curve.net_benefit.to_numpy(), abs=1e-9)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("cross", (0.8621, 0.8889, 2)),
        ("shrunk", (0.4, 0.75, 1.4142)),
        ("grown", (0.6154, 0.875, 1.4142)),
        ("outlier", (0.9474, 0.9412, 6.7882)),
    ],
)
def test_masks_of_metrics_reloaded(case, expected):
    pixels = oracle("metrics_reloaded/masks.csv").query(f"case == '{case}'")
    masks = np.zeros((2, pixels["size"].max(), pixels["size"].max()), bool)
    masks[(pixels["mask"] == "pred").astype(int), pixels.row, pixels.col] = True
    found = overlap(*masks, tolerance=1)
    assert (found.dsc, found.nsd, found.hd95) == pytest.approx(expected, abs=5e-5)


def test_calibration_error_of_metrics_reloaded():
    cases = oracle("metrics_reloaded/calibration.csv")
    for bins, expected in {2: 0.109, 5: 0.315, 10: 0.359}.items():
        stated, observed, counts = reliability(cases.p1.to_numpy(), cases.truth.to_numpy(), bins)
        assert np.average(abs(stated - observed), weights=counts) == pytest.approx(expected)
    result = evaluate(
        "classification", cases.truth, {"a": np.column_stack([1 - cases.p1, cases.p1])}
    )
    assert result["a"].metrics["ece"].value == pytest.approx(0.359)
