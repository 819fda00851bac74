"""The command and the function, as their users call them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer import Typer
from typer.testing import CliRunner

from snellen_evaluator import InputError, evaluate
from snellen_platform.commands import evaluate as command

from tests.shared_data import DATA, needs_data

TRUTH = pd.DataFrame({"image": list("abcdef"), "grade": [0, 0, 1, 1, 2, 2], "sex": list("fmfmfm")})
ANSWERS = pd.DataFrame({"image": list("abcdef"), "prediction": [0, 1, 1, 1, 2, 0]})
CHALLENGE = """
slug: eyes
title: Eyes
tasks:
  grading:
    kind: classification
    labels: [0, 1, 2]
    ranking: [accuracy]
    datasets:
      test: {images: photos, truth: truth.csv}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    TRUTH.to_csv("truth.csv")
    ANSWERS.to_csv("team.csv")
    app = Typer()
    app.command()(command.evaluate)

    def invoke(options, *paths):
        result = CliRunner().invoke(
            app, [*options.split(), *map(str, paths)], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke


def test_paths_frames_and_arrays_give_one_result(run):
    expected = evaluate("classification", "truth.csv", "team.csv")["team"].metrics
    assert expected["accuracy"].value == pytest.approx(4 / 6)
    for truth, answers in [
        (TRUTH, ANSWERS[::-1]),
        ("truth.csv", ANSWERS.set_index("image").prediction[::-1]),
        (TRUTH.grade, ANSWERS.prediction.tolist()),
    ]:
        assert evaluate("classification", truth, {"a": answers})["a"].metrics == expected


@pytest.mark.parametrize(
    ("truth", "predictions", "message"),
    [
        (TRUTH, {"a": [0] * 6}, "a names no images"),
        ([0, 1], {"a": ANSWERS}, "a must be an array"),
        ([0, 1], {"a": [0, 1, 1]}, "a: There are more answers"),
        ([0, 1], {"a": [0, [1, [0]]]}, "a: "),
        ([0, 1], [0, 1], "Name each array"),
        ([0, 1], {}, "no predictions"),
        (["mild", "severe"], {"a": [0, 1]}, "Declare the labels"),
    ],
)
def test_the_function_refuses_what_it_cannot_match(truth, predictions, message):
    with pytest.raises(InputError, match=message):
        evaluate("classification", truth, predictions)


def test_masks_in_memory_may_come_by_lesion():
    full, blank = np.ones((2, 4, 4)), np.zeros((2, 4, 4))
    result = evaluate("segmentation", {"y": full, "x": full}, {"a": {"x": blank, "y": full}})
    assert [result["a"].metrics[key].value for key in ("dsc/x", "dsc/y", "score")] == [0, 1, 0.5]


def test_json_has_the_documented_shape(run):
    result = json.loads(run("--task classification --truth truth.csv team.csv --json --seed 3"))
    assert (result["task"], result["cases"]) == ("classification", 6)
    assert result["resampling"] == {"unit": "image", "resamples": 1000, "seed": 3}
    (entry,) = result["entries"]
    assert (entry["name"], entry["kind"], entry["rank"]) == ("team", "model", 1)
    assert entry["metrics"]["auroc"] == {"value": None, "low": None, "high": None}


def test_names_are_printed_as_text_and_told_apart(run, tmp_path):
    paths = [tmp_path / name / "p.csv" for name in ("[red]x", "y\x1b[2J")]
    for path in paths:
        path.parent.mkdir()
        ANSWERS.to_csv(path)
    output = run(
        "--task classification --truth truth.csv --full --by Sex --labels 0=no,1,2,3", *paths
    )
    assert "\x1b" not in output
    for text in (
        "[red]x/p",
        "Grade 0: no, Grade 1",
        "by sex",
        "most entries get wrong",
        "6 images",
    ):
        assert text in output


def test_one_call_gives_ensembles_readers_and_their_comparison(run):
    TRUTH[["image", "grade"]].to_csv("best.csv")
    reads = {"image": TRUTH.image, "Li": [0, 1, 1, 1, 2, 2], "Ng": [0, 0, 1, 2, 2, 1]}
    pd.DataFrame(reads).to_csv("reads.csv")
    call = "--task classification --truth truth.csv team.csv best.csv --reader reads.csv"
    result = json.loads(run(f"{call} --ensemble vote --margin 0.1 --json"))
    assert [(entry["name"], entry["kind"], entry["rank"]) for entry in result["entries"]] == [
        ("best", "model", 1),
        ("team", "model", 2),
        ("vote ensemble", "ensemble", None),
        ("Li", "reader", None),
        ("Ng", "reader", None),
    ]
    first, *rest = result["reader_comparisons"]
    assert (first["entry"], first["metric"], len(rest)) == ("best", "sensitivity", 5)
    assert first["difference"] == pytest.approx(1 - (5 / 6 + 4 / 6) / 2)
    assert {"low", "high", "p", "p_adjusted", "mmac_p"} <= first.keys()
    printed = run(f"{call} --ensemble vote --margin 0.1")
    for text in ("each member left out", "Non-inferior", "Mean of readers", "Fleiss' kappa"):
        assert text in printed


def test_an_unfinished_reader_needs_shared_cases_and_is_no_entry(run):
    TRUTH[["image", "grade"]][:4].to_csv("Li.csv")
    call = "--task classification --truth truth.csv team.csv --reader Li.csv --json"
    with pytest.raises(InputError, match=r"Li has read 4.*--shared-cases"):
        run(call)
    result = json.loads(run(f"{call} --shared-cases"))
    assert (result["cases"], result["panel"]["cases"], len(result["entries"])) == (6, 4, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("team.csv", "Give the truth"),
        ("--truth truth.csv", "no predictions"),
        ("--truth truth.csv team.csv --ensemble vote", "2 to 100 members, not 1"),
        ("--truth truth.csv team.csv --margin 0.1", "comparison with readers"),
        ("--truth truth.csv team.csv --weight 2", "as in --weight"),
        ("--truth truth.csv team.csv --report team.csv", "team.csv"),
        ("--truth truth.csv team.csv --report out --split train=absent.csv", "absent.csv"),
    ],
)
def test_options_that_do_not_go_together_are_explained(run, options, message):
    with pytest.raises(InputError, match=message):
        run(f"--task classification {options}")


@needs_data
def test_seven_pathologists_need_no_truth(run):
    printed = run("--task classification --reader", DATA / "seven-pathologists/grades.tsv")
    assert "All 118 cases" in printed
    assert re.search(r"Fleiss' kappa +0\.354", printed)


def test_rules_can_come_from_a_challenge(run, tmp_path):
    (tmp_path / "challenge.yaml").write_text(CHALLENGE)
    result = json.loads(run("--challenge challenge.yaml --truth truth.csv team.csv --json"))
    assert result["entries"][0]["metrics"]["score"]["value"] == pytest.approx(4 / 6)
    with pytest.raises(InputError, match=r"one of the tasks of challenge\.yaml: grading"):
        run("--challenge challenge.yaml --task regression --truth truth.csv team.csv")


def test_figures_and_hard_cases_are_written(run, tmp_path):
    (tmp_path / "photos").mkdir()
    for image in TRUTH.image:
        Image.new("RGB", (8, 8)).save(f"photos/{image}.png")
    run("--task classification --truth truth.csv team.csv --images photos --figures out")
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("out/*/*")}
    assert written == {
        "out/1-team/confusion.svg",
        "out/hard-cases/1-f.jpg",
        "out/hard-cases/2-b.jpg",
    }


def test_scoring_a_table_imports_no_heavy_library(run):
    code = (
        "import sys, snellen_platform.commands.evaluate, snellen_evaluator as e;"
        "assert 'numpy' not in sys.modules;"
        "e.evaluate('classification', 'truth.csv', 'team.csv'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"matplotlib", "pandas", "sklearn", "cv2", "django", "scipy.stats"}.isdisjoint(modules)


@needs_data
def test_the_table_of_nine_real_models(run):
    folder = DATA / "mmac-task1"
    output = run(
        "--task classification --truth", folder / "truth.csv", *folder.glob("predictions/*")
    )
    leader = next(line for line in output.splitlines() if line.startswith("1 "))
    assert leader.split()[1:3] == ["rebalanced_combined", "0.842"]
    assert "First place is not settled" in output
    assert max(map(len, output.splitlines())) <= 120


def test_the_manuals_example_runs(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "evaluate.md").read_text()
    exec(manual.partition("```python")[2].partition("```")[0], {})
    assert capsys.readouterr().out.startswith("1 0.857")
