"""One module and one registration are enough for every feature."""

import io
import zipfile

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from snellen_evaluator import evaluate
from snellen_evaluator.kinds import KINDS
from snellen_platform.commands.baseline import presets
from snellen_platform.exports.loading import import_export
from snellen_platform.exports.writing import write_export
from snellen_platform.organising import corrections
from snellen_platform.readers import results
from snellen_platform.readers.desk import Answer, Desk
from snellen_platform.reports import making

from tests import tiny
from tests.fourth_kind import Risk
from tests.platform import ensembling, reading
from tests.platform.crawling import crawl

pytestmark = pytest.mark.once

SPEC = """
slug: tiny
title: A synthetic outcome
approve_teams: false
tasks:
  grading:
    kind: risk
    datasets:
      validation: {access: images, images: validation, truth: outcomes.csv}
"""
OUTCOMES = np.arange(12) % 3 == 2


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(KINDS, "risk", Risk)


def test_it_is_evaluated_with_an_ensemble_a_reader_and_a_report(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=200)
    a, b, reader = (truth * skill + rng.random(200) * (1 - skill) for skill in (0.3, 0.1, 0.2))
    result = evaluate(
        "risk", truth, {"a": a, "b": b}, ensembles="mean", readers={"R": reader}, report=tmp_path
    )
    assert [entry.name for entry in result.entries] == ["a", "b", "mean ensemble", "R"]
    assert result["a"].metrics["score"].value == pytest.approx(brier_score_loss(truth, a))
    assert result["b"].metrics["auroc"].value == pytest.approx(roc_auc_score(truth, b))
    assert result.reader_comparisons[0].outcome == "better"
    assert "Brier score" in (tmp_path / "report.html").read_text()


def test_it_is_hosted_from_the_starter_kit_to_the_export(make_world, engine, tmp_path, monkeypatch):
    (folder := tmp_path / "challenge").mkdir()
    rows = (f"validation_{i:03},{int(outcome)}" for i, outcome in enumerate(OUTCOMES))
    (folder / "outcomes.csv").write_text("\n".join(["image,outcome", *rows]))
    monkeypatch.setattr(tiny, "SPEC", SPEC)
    world = make_world()
    organiser = world.viewer(world.organiser)

    kit = world.client(world.member).get("/c/tiny/kits/grading.zip").getvalue()
    starter = zipfile.ZipFile(io.BytesIO(kit)).extract("tiny-grading-kit/bundle.zip", tmp_path)
    world.submit(world.member, tmp_path / starter)
    world.submit(world.rival, tiny.image(world.path("model.tar"), "image[0, 0, 0] / 2"))
    world.work(engine)
    entries = [standing.entry for standing in world.round().standings.all()]
    assert [str(entry.team) for entry in entries] == ["Theirs", "Ours"]
    assert entries[0].score.value == pytest.approx(
        brier_score_loss(OUTCOMES, np.arange(12) % 3 / 2)
    )

    ensembling.build(world, entries, "mean")
    desk = Desk(reading.open_study(world), reading.new_reader(world))
    for case in desk.cases.values():
        desk.save(case, Answer(revision=1, seconds=1, value=0.5))
    assert results.panel_of(world.round()).mean.metrics["brier"].value == 0.25
    fix = {"image": "validation_000", "value": "1", "note": "Regraded"}
    corrections.correct_case(organiser, world.round().dataset, **fix)
    world.work()
    assert world.round().dataset.truth.number == 2
    making.make(world.round())
    assert len(crawl(world.client(world.organiser), "/c/tiny/")) > 30
    write_export(world.challenge, tmp_path / "export.zip")
    assert import_export(tmp_path / "export.zip", slug="again").tasks.get().rules.kind == "risk"


def test_it_needs_no_baselines(capsys):
    presets()
    assert "risk" not in capsys.readouterr().out
