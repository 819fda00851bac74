import re

import cv2
import numpy as np
import pytest
from django.urls import reverse

from snellen_platform.leaderboards import analysis

from tests import tiny


@pytest.fixture
def scored(world):
    world.entries = [
        world.submit_grades(user, wrong).run.entry
        for user, wrong in ((world.member, 1), (world.rival, 8))
    ]
    return world


def get(world, user, name, *more, task="grading", **query):
    return world.client(user).get(reverse(name, args=[*world.round(task).slugs, *more]), query)


@pytest.mark.parametrize("name", ["ranking", "compare", "subgroups", "hard-cases"])
def test_a_page_with_no_entries_says_so(world, name):
    assert 'class="empty"' in get(world, world.organiser, name).text


@pytest.mark.parametrize("name", ["ranking", "stability", "compare"])
def test_what_is_public_is_closed_under_an_embargo(scored, name):
    assert get(scored, None, name).status_code == 200
    scored.challenge.phases.update(embargoed=True)
    assert get(scored, scored.member, name).status_code == 404


@pytest.mark.parametrize("route", [("subgroups",), ("hard-cases",), ("case-photo", 0)])
def test_what_shows_labels_is_for_organisers(scored, route):
    assert get(scored, scored.organiser, *route).status_code == 200
    assert get(scored, scored.member, *route).status_code == 404


def test_the_ranking_page_tests_each_pair(scored):
    text = get(scored, None, "ranking").text
    first, second = (entry.score.value for entry in scored.entries)
    assert "Ours is significantly ahead of every other ranked entry" in text
    assert f"+{first - second:.3f}" in text


def test_two_entries_are_compared_on_what_the_viewer_may_see(scored):
    first, second = scored.entries
    text = get(scored, None, "compare", first=second.pk, second=first.pk).text
    assert f"\N{MINUS SIGN}{first.score.value - second.score.value:.3f}" in text
    assert "grade 1" not in text
    assert "Sensitivity, grade 1" in get(scored, scored.organiser, "compare").text


def test_an_entry_that_is_on_no_leaderboard_is_compared_only_by_its_team(scored):
    older = scored.submit_grades(scored.member, 5).run.entry
    assert get(scored, scored.member, "compare", second=older.pk).status_code == 200
    for bad in (older.pk, "x", 10**30):
        assert get(scored, scored.rival, "compare", second=bad).status_code == 404


def test_subgroups_have_counts_and_their_own_scores(scored):
    text = get(scored, scored.organiser, "subgroups", by="centre").text
    assert re.findall(r'([AB])\* <span class="interval">(\d+) cases', text) == [
        ("A", "6"),
        ("B", "6"),
    ]
    # The leader's one mistake is in centre A.
    url = reverse("entry-subgroups", args=["tiny", scored.entries[0].pk])
    sections = dict(scored.client(scored.organiser).get(url).context["sections"])
    values = {group.name: group.metrics["score"].value for group, *_ in sections["centre"]}
    assert values["A"] < values["All"] < values["B"] == 1


def test_hard_cases_are_those_that_most_teams_get_wrong(scored):
    text = get(scored, scored.organiser, "hard-cases").text
    assert re.findall(r"<b>(validation_\d+)</b>", text) == ["validation_000"]
    assert "Truth: Grade 0: None" in text
    assert "Grade 1: Mild (Ours, Theirs)" in text


def test_masks_are_ranked_by_other_rules_and_drawn_on_the_photo(world, engine):
    for user, shift in ((world.member, 2), (world.rival, 9)):
        returns = f"np.roll({tiny.PERFECT['lesions']}, {shift}, 0)"
        world.submit(user, tiny.bundle(world.path("m.zip"), returns), "lesions")
    world.work(engine)
    assert "DSC, Spot, under other rules" in get(world, None, "ranking", task="lesions").text
    jpeg = get(world, world.organiser, "case-photo", 0, task="lesions").content
    drawn = cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1).astype(int)
    plain = cv2.imread(str(world.folder / "validation/validation_000.png"))
    # The second team's mask of the crack lies on the last row.
    assert (drawn[-1, 4:18, 0] - plain[-1, 4:18, 0]).mean() > 20


@pytest.mark.parametrize("name", ["ranking", "stability", "compare", "subgroups", "hard-cases"])
def test_a_second_view_computes_nothing(scored, monkeypatch, name):
    get(scored, scored.organiser, name)
    for function in ("stats_of", "_contenders"):
        monkeypatch.setattr(analysis, function, None)
    assert get(scored, scored.organiser, name).status_code == 200
