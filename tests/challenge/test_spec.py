from datetime import UTC, datetime

import pytest

from snellen_evaluator.challenge.spec import load_spec
from snellen_evaluator.errors import InputError

MINIMAL = """
slug: eyes
title: Eyes
tasks:
  grading:
    kind: classification
    labels: [0, 1, 2]
    datasets:
      test: {images: photos, truth: labels.csv}
"""


@pytest.fixture
def read(tmp_path):
    def spec(text, encoding="utf-8"):
        (tmp_path / "challenge.yaml").write_text(text, encoding)
        return load_spec(tmp_path / "challenge.yaml")

    return spec


def test_the_defaults_give_nothing_away(read):
    spec = read(MINIMAL)
    task = spec.tasks["grading"]
    assert (task.datasets["test"].access, task.patient_fields) == ("hidden", ())
    assert spec.approve_teams
    assert spec.all_phases["test"].daily_limit == 5


def test_the_preset_is_mmac(read):
    spec = read("preset: mmac")
    assert [task.rules.ranking for task in spec.tasks.values()] == [
        {"qwk": 1, "f1": 1, "specificity": 1},
        {"dsc": 1},
        {"r2": 1},
    ]
    assert [(name, phase.role) for name, phase in spec.all_phases.items()] == [
        ("validation", "validation"),
        ("test", "test"),
    ]


def test_a_challenge_changes_or_drops_parts_of_the_preset(read):
    spec = read(
        "preset: mmac\ntasks:\n  regression:\n"
        "  classification: {labels: {0: No, 1: Yes}, positive_from: 1, limits: {seconds: 60}}"
    )
    assert list(spec.tasks) == ["classification", "segmentation"]
    task = spec.tasks["classification"]
    assert (task.rules.labels, task.limits.seconds) == ({0: "No", 1: "Yes"}, 60)


def test_ids_keep_their_zeros(read):
    spec = read(MINIMAL.replace("labels.csv", "labels.csv, exclude: [007, 1e3, 1.10]"))
    assert spec.tasks["grading"].datasets["test"].exclude == ("007", "1e3", "1.10")


def test_a_deadline_is_an_instant(read):
    spec = read(MINIMAL + "phases: {test: {closes: '2027-08-25T23:59+08:00', daily_limit: null}}")
    assert spec.phases["test"].closes == datetime(2027, 8, 25, 15, 59, tzinfo=UTC)
    assert spec.phases["test"].daily_limit is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_any_usual_encoding_gives_the_same_title(read, encoding):
    title = "Défi de la rétine à Zürich"
    assert read(MINIMAL.replace("title: Eyes", f"title: {title}"), encoding).title == title


def test_an_encoding_that_yaml_forbids_is_not_guessed(read):
    with pytest.raises(InputError, match=r"line 3: .* Save it as UTF-8"):
        read(MINIMAL.replace("title: Eyes", "title: Rétine"), "cp1252")


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 40))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (MINIMAL + "titel: x", "titel: this is not a known key"),
        (MINIMAL + "    rankng: [qwk]", "tasks.grading.rankng: this is not a known key"),
        (MINIMAL + "    ranking: [dsc]", "dsc: no such metric"),
        (MINIMAL.replace("classification", "detection"), "not a kind of task"),
        (MINIMAL + "      test: {}", "line 10: test is there twice"),
        (MINIMAL.replace(", truth: labels.csv", ""), "give both `images` and `truth`"),
        (MINIMAL.replace("slug: eyes", "slug: ../eyes"), "slug: use only letters"),
        (MINIMAL + "phases: {test: {closes: 2027-08-25}}", "such as 2027-08-25T23:59+00:00"),
        (MINIMAL + "phases: {final: {}}", "needs a dataset called final"),
        (MINIMAL + "phases: {test: {role: test}}", "finals of a validation phase"),
        (MINIMAL + "phases: {a: {dataset: test}, test: {role: test}}", "cannot serve both"),
        (MINIMAL + "    patient_fields: [age, 5, {}]", "patient_fields.2"),
        ("a: [", "line 1"),
        ("- a", "must be a list of keys"),
        ("a: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("a: &a [*a]", "not YAML that can be read"),
        (LAUGHS, "expands to more than"),
        ("#" * (2 << 20), "larger than 1 MB"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_mistake_is_named(read, text, said):
    with pytest.raises(InputError) as raised:
        read(text)
    assert said in str(raised.value)
    assert str(raised.value).startswith("challenge.yaml")
