import json

import pytest

from tests import tiny
from tests.platform.site import snellen


@pytest.fixture
def check(engine, tmp_path):
    data = tiny.write_challenge(tmp_path / "data")

    def run(submission, *options, truth="test.csv"):
        given = ("--truth", data / truth, "--images", data / "test")
        return snellen("check", submission, *given, *options)

    run.data = data
    return run


def score(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["entries"][0]["metrics"]["score"]["value"]


def test_a_bundle_is_run_and_its_predictions_kept(check, tmp_path):
    bundle = tiny.bundle(tmp_path / "m.zip", tiny.PERFECT["grading"], before="rest[0]['age'] + 1")
    options = ("--task", "classification", "--target-column", "grade", "--json")
    assert score(check(bundle, *options, "--out", tmp_path / "p.csv")) == 1
    assert score(check(tmp_path / "p.csv", *options)) == 1


def test_an_image_is_run_under_a_challenges_rules(check, tmp_path):
    image = tiny.image(tmp_path / "m.tar", tiny.PERFECT["lesions"])
    options = ("--challenge", check.data / "challenge.yaml", "--task", "lesions", "--json")
    assert score(check(image, *options, truth="test-masks")) == 1


def test_a_failure_prints_the_log_and_exits_2(check, tmp_path):
    bundle = tiny.bundle(tmp_path / "m.zip", "0", load="print('\\x1b[2J'); import absent")
    result = check(bundle, "--task", "regression", "--target-column", "dioptres")
    assert result.returncode == 2
    assert "No module named 'absent'" in result.stderr
    assert "a package that the runtime lacks" in result.stderr
    assert "\x1b" not in result.stderr


def test_without_an_engine_nothing_runs(check, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    bundle = tiny.bundle(tmp_path / "m.zip", "0", load=f"open('{tmp_path}/ran', 'w')")
    result = check(bundle, "--task", "regression", "--target-column", "dioptres")
    assert (result.returncode, result.stderr.startswith("No Docker engine answers")) == (2, True)
    assert not (tmp_path / "ran").exists()


def test_of_two_tasks_with_the_same_rules_the_named_one_gives_the_patient_fields(check, tmp_path):
    task = {"kind": "classification", "labels": [0, 1, 2], "datasets": {"test": {}}}
    tasks = {"blind": task, "told": task | {"patient_fields": ["age"]}}
    (spec := tmp_path / "two.yaml").write_text(
        json.dumps({"slug": "a", "title": "A", "tasks": tasks})
    )
    bundle = tiny.bundle(tmp_path / "m.zip", tiny.PERFECT["grading"], before="rest[0]['age']")
    options = ("--challenge", spec, "--task", "told", "--target-column", "grade", "--json")
    assert score(check(bundle, *options)) == 1
