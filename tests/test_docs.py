"""The manual's commands and examples work as they are written."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from typer.main import get_command

from snellen_evaluator.challenge.locate import locate
from snellen_evaluator.challenge.spec import load_spec
from snellen_evaluator.challenge.survey import require_sound, survey
from snellen_platform.commands import app

from tests import tiny
from tests.shared_data import DATA, needs_data

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language=""):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)
    return [text for kind, text in fenced if kind == language]


def commands(page, start="snellen "):
    lines = "".join(blocks(page)).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith(start)]


@pytest.mark.parametrize("line", [line for page in PAGES for line in commands(page)])
def test_a_command_exists_and_takes_its_options(line):
    command, words = get_command(app), shlex.split(line, comments=True)[1:]
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    assert not hasattr(command, "commands")
    command.make_context("snellen", words)


@pytest.mark.parametrize("page", PAGES)
def test_links_and_named_files_lead_somewhere(page):
    text = PAGES[page].read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = PAGES[page].parent / target if target else PAGES[page]
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
    for name in re.findall(r"(?<![\w/])(?:scripts|benchmarks|tests|docker)/[\w./-]*\w", text):
        assert (ROOT / name).exists(), name


@pytest.fixture
def desk(tmp_path):
    """A folder with the files that the examples name."""
    tiny.write_challenge(tmp_path)
    rows = [line.split(",") for line in (tmp_path / "validation.csv").read_text().splitlines()]
    truth = "\n".join(",".join([image, grade, *person]) for image, grade, _, *person in rows)
    for name in ("truth.csv", "labels.csv"):
        (tmp_path / name).write_text(truth)
    shutil.copytree(tmp_path / "validation", tmp_path / "photos")
    for name in ("masks", "team_a"):
        shutil.copytree(tmp_path / "validation-masks", tmp_path / name)
    shutil.make_archive(tmp_path / "team_b", "zip", tmp_path / "masks")
    for path in tmp_path.glob("*.csv"):
        if path.stem in tiny.CASES:
            path.unlink()
    book = openpyxl.Workbook()
    for line in tiny.grades_file(tmp_path / "team_b.csv", wrong=3).read_text().splitlines():
        book.active.append(line.split(","))
    book.save(tmp_path / "team_b.xlsx")
    tiny.grades_file(tmp_path / "team_a.csv", wrong=1)
    tiny.bundle(tmp_path / "model.zip", tiny.PERFECT["grading"])
    return tmp_path


@pytest.mark.parametrize(
    "line",
    [
        *commands("evaluate.md", "snellen evaluate")[:3],
        *commands("README.md", "snellen evaluate"),
        *commands("teams.md", "snellen check model.zip"),
    ],
)
def test_a_command_that_needs_no_server_runs(engine, desk, line):
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    result = subprocess.run(line, shell=True, cwd=desk, env=os.environ | path, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    assert b"score" in result.stdout.lower()


def test_the_python_example_runs(capsys):
    exec(blocks("evaluate.md", "python")[0], {})
    assert capsys.readouterr().out.startswith("1 0.")


def test_the_yaml_examples_are_valid(tmp_path):
    slugs = []
    for text in blocks("challenge-yaml.md", "yaml"):
        (tmp_path / "challenge.yaml").write_text(text)
        slugs.append(load_spec(tmp_path / "challenge.yaml").slug)
    assert slugs == ["idrid", "mmac-2027"]


@needs_data
def test_the_idrid_example_passes_the_checks_of_an_import(tmp_path):
    (tmp_path / "challenge.yaml").write_text(blocks("challenge-yaml.md", "yaml")[0])
    spec = locate(DATA, tmp_path, spec_file=tmp_path / "challenge.yaml")
    surveys = [
        survey(slug, name, task.rules, dataset)
        for slug, task in spec.tasks.items()
        for name, dataset in task.datasets.items()
    ]
    require_sound(surveys)
    assert [len(each.truth.cases) for each in surveys] == [395, 103, 81]
