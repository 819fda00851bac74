import csv
import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from snellen_platform.api import shapes
from snellen_platform.submissions.models import Part

from tests.platform.calls import ROUND, caller, refusal


def address(format):
    return reverse("leaderboard-download", args=["tiny", "grading", "validation", format])


def rows_of(reply):
    return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))


def test_the_csv_and_the_json_hold_the_stored_scores(world):
    worse = world.submit_grades(world.member, wrong=12)
    world.submit_grades(world.rival)
    stored = worse.run.entry.score.metrics["qwk"]
    board, rows = world.client().get(address("json")).json(), rows_of(caller().get(address("csv")))
    assert [(row["rank"], row["team"]) for row in rows] == [("1", "Theirs"), ("2", "Ours")]
    assert board["items"][1]["metrics"]["qwk"] == stored
    # A negative number is no formula, and must stay a number.
    assert float(rows[1]["qwk"]) == stored["value"] < 0
    assert float(rows[1]["qwk_low"]) == stored["low"]
    assert (board["synthetic"], rows[0]["synthetic"]) == (True, "True")
    assert board == caller().get(f"{ROUND}/leaderboard.json").json()


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)"])
def test_a_name_is_no_formula_in_a_spreadsheet(world, name):
    world.submit_grades(world.member, name=name)
    assert rows_of(caller().get(address("csv")))[0]["name"] == f"'{name}"


def test_a_submissions_hash_is_for_its_team_and_the_organisers(world):
    submission = world.submit_grades(world.member)
    Part.objects.create(run=submission.run, start=0, stop=1, pending=False, runtime="a runtime")

    def row(client):
        return client.get(address("json")).json()["items"][0]

    for user, sees in ((world.member, True), (world.organiser, True), (world.rival, False)):
        for client in (caller(user), world.client(user)):
            assert row(client)["submission_sha256"] == (submission.file if sees else None)
    assert row(caller())["submission_sha256"] is None
    assert row(caller())["runtime"] == "a runtime"
    assert "f1/0" in row(caller(world.organiser))["metrics"]
    assert "f1/0" not in row(caller(world.member))["metrics"]


def test_an_embargoed_leaderboard_is_for_organisers(world):
    world.submit_grades(world.member)
    world.challenge.phases.update(embargoed=True)
    for at in (address("csv"), f"{ROUND}/leaderboard", f"{ROUND}/leaderboard.csv"):
        assert refusal(caller(world.member).get(at)) == (403, "embargoed")
        assert "Ours" in caller(world.organiser).get(at).text


def test_pages_cover_the_rows_in_order(world, monkeypatch):
    monkeypatch.setattr(shapes, "PAGE_ROWS", 2)
    for wrong in range(3):
        world.submit_grades(world.organiser, wrong=wrong, name=str(wrong))
    pages = [caller().get(f"{ROUND}/leaderboard?page={page}").json() for page in (1, 2, 3)]
    assert [[row["name"] for row in page["items"]] for page in pages] == [["0", "1"], ["2"], []]
    assert (pages[0]["count"], pages[0]["pages"]) == (3, 2)


def test_more_rows_take_no_more_queries(world):
    def queries():
        with CaptureQueriesContext(connection) as made:
            for at in (address("csv"), f"{ROUND}/leaderboard", "/api/challenges/tiny/submissions"):
                assert caller(world.organiser).get(at).status_code == 200
        return len(made)

    world.submit_grades(world.member)
    few = queries()
    for wrong, user in enumerate((world.rival, world.organiser, world.organiser)):
        world.submit_grades(user, wrong=wrong)
    assert queries() == few
