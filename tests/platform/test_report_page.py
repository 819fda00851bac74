import csv
import io
import zipfile

from django.urls import reverse

from snellen_platform.demo.readers import add_simulated_readers

from tests.platform.ensembling import build, submit_wrong_on, three_teams

ROUND = ("tiny", "grading", "validation")
PAGE, HTML, ZIP = (reverse(name, args=ROUND) for name in ("report", "report-page", "report-zip"))


def test_an_empty_round_has_nothing_to_report(world):
    client = world.client(world.organiser)
    assert "There is nothing to report yet" in client.get(PAGE).text
    assert "Nothing has been scored" in client.post(PAGE).text
    assert client.get(ZIP).status_code == 404


def test_the_report_has_the_leaderboards_numbers_and_is_for_organisers(world):
    entries = three_teams(world)
    add_simulated_readers(world.viewer(world.organiser), world.round())
    # The stored comparison with readers is now out of date.
    build(world, entries[:2])
    client = world.client(world.organiser)
    chore = client.post(PAGE).url
    world.work()
    assert client.get(chore).url == PAGE
    with zipfile.ZipFile(io.BytesIO(client.get(ZIP).getvalue())) as archive:
        page, methods = archive.read("report.html"), archive.read("methods.txt").decode()
        results, dataset = (
            list(
                csv.DictReader(archive.read(f"tables/{name}.csv").decode("utf-8-sig").splitlines())
            )
            for name in ("results", "dataset")
        )
    shown = client.get(HTML)
    assert shown.getvalue() == page
    assert "sandbox" in shown["Content-Security-Policy"]
    stored = [row.entry.score.metrics["score"] for row in world.round().standings.all()]
    printed = [(float(row["Score"]), float(row["Score low"])) for row in results]
    assert sorted(printed) == sorted((each["value"], each["low"]) for each in stored)
    names = {row["Entry"] for row in results}
    assert {"Ours", "Vote of 2 entries (ensemble, optimistic)", "Reader A (simulated)"} <= names
    assert [row["Images"] for row in dataset if row["Centre"] == "All"] == ["10", "12", "20"]
    for phrase in (world.round().dataset.truth.digest, "3 came as prediction files", "optimistic"):
        assert phrase in methods
    for user in (world.member, None):
        assert {world.client(user).get(url).status_code for url in (PAGE, HTML, ZIP)} == {404}
    assert "have changed since" not in client.get(PAGE).text
    submit_wrong_on(world, world.member, [], "perfect")
    assert "have changed since" in client.get(PAGE).text
