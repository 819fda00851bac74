import numpy as np
import pytest
from django.urls import reverse
from playwright.sync_api import expect

from snellen_evaluator.errors import InputError
from snellen_platform.challenges import versions
from snellen_platform.ensembles import building, choosing, results
from snellen_platform.ensembles.models import Ensemble
from snellen_platform.leaderboards.models import Entry
from snellen_platform.leaderboards.scoring import answers_of
from snellen_platform.organising import corrections, entrants
from snellen_platform.submissions import actions

from tests.platform.ensembling import build, submit_wrong_on, three_teams


def address(world, task="grading", phase="validation"):
    return reverse("ensembles", args=["tiny", task, phase])


def post(world, task="grading", **data):
    response = world.client(world.organiser).post(address(world, task), data)
    world.work()
    return response


def test_a_vote_joins_the_leaderboard_marked_and_takes_no_rank(world):
    pks = [entry.pk for entry in three_teams(world)]
    post(world, chosen="ticked", entries=pks, method="vote")
    rows = [(row.entry.kind, row.rank) for row in world.round().standings.all()]
    assert rows[0] == ("ensemble", None)
    assert sorted(rank for _, rank in rows[1:])[0] == 1
    entry = Ensemble.objects.get().entry
    assert (entry.name, entry.score.value) == ("Vote of 3 entries", 1)
    assert "Vote of 3 entries" in world.client().get(entry.round.get_absolute_url()).text
    assert "Added the ensemble" in world.challenge.acts.last().text


def test_only_organisers_build_and_remove(world):
    ensemble = build(world, three_teams(world))
    removal = reverse("ensemble-remove", args=["tiny", ensemble.entry_id])
    search = reverse("ensemble-search", args=["tiny", "grading", "test"])
    for user in (world.member, None):
        for url in (address(world), removal, search):
            assert world.client(user).post(url).status_code == 404
    world.client(world.organiser).post(removal)
    assert not Entry.objects.filter(kind="ensemble").exists()
    assert [row.position for row in world.round().standings.all()] == [0, 1, 2]
    assert "Removed the ensemble" in world.challenge.acts.last().text


def test_members_chosen_on_the_scoring_set_make_it_optimistic(world):
    entries, organiser = three_teams(world), world.viewer(world.organiser)
    assert build(world, entries).entry.caveat == ""
    assert build(world, entries[:2]).entry.caveat == "optimistic"
    submit_wrong_on(world, world.member, range(9), name="worse")
    top = building.build(organiser, world.round(), choosing.choose(world.round(), "top"), "vote")
    assert top.entry.caveat == "optimistic"
    assert {member.entry for member in top.members.all()} == set(entries)


def test_a_method_that_does_not_fit_is_explained_and_refused(world):
    data = {"chosen": "ticked", "entries": [entry.pk for entry in three_teams(world)]}
    offer = world.client(world.organiser).post(address(world), data, headers={"HX-Request": "true"})
    assert 'value="vote"' in offer.text
    assert 'value="mean"' not in offer.text
    assert "it needs probabilities, and Ours: a" in offer.text
    assert "Mean does not fit" in post(world, **data, method="mean").text
    assert not Ensemble.objects.exists()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"chosen": "ticked"}, "Tick two entries or more"),
        ({"chosen": "top", "top": 4}, "this round has 3 ranked teams"),
        ({"chosen": "top", "top": "x"}, "Enter a whole number"),
        ({"chosen": "finals"}, "A prediction file cannot be final"),
        ({"chosen": "ticked", "entries": [999]}, "999 is not one of the available"),
        ({"chosen": "top", "top": 3, "method": "best"}, "is not a method"),
    ],
)
def test_bad_input_names_its_cause(world, data, message):
    three_teams(world)
    assert message in post(world, **{"method": "vote"} | data).text
    assert not Ensemble.objects.exists()


def test_withdrawn_disqualified_and_ensemble_entries_cannot_be_members(world):
    entries, organiser = three_teams(world), world.viewer(world.organiser)
    ensemble = build(world, entries)
    actions.act(organiser, entries[0].run.submission, "withdraw")
    entrants.disqualify(organiser, entries[1].team, "It used the labels.")
    for entry in (entries[0], entries[1], ensemble.entry):
        with pytest.raises(InputError, match=f"Entry {entry.pk} cannot be a member"):
            choosing.choose(world.round(), "ticked", entries=[entry.pk, entries[2].pk])


def test_the_same_ensemble_is_not_added_twice(world):
    pks = [entry.pk for entry in three_teams(world)]
    client, data = world.client(world.organiser), {"chosen": "ticked", "method": "vote"}
    client.post(address(world), data | {"entries": pks})
    post(world, **data, entries=pks[::-1])
    assert "already on the leaderboard" in post(world, **data, entries=pks).text
    assert Ensemble.objects.count() == 1


def test_weights_reach_the_mean(world):
    pks = []
    for user, value in ((world.member, -1), (world.rival, -5)):
        path = world.path("p.csv")
        path.write_text(
            "image,prediction\n" + "".join(f"validation_{i:03},{value}\n" for i in range(12))
        )
        submission = world.submit(user, path, "refraction")
        world.work()
        pks.append(submission.runs.get().entry_id)
    data = {"chosen": "ticked", "entries": pks, "method": "weighted", f"weight-{pks[1]}": "1"}
    assert "The weight of" in post(world, "refraction", **data, **{f"weight-{pks[0]}": "nan"}).text
    post(world, "refraction", **data, **{f"weight-{pks[0]}": "3"})
    entry = Ensemble.objects.get().entry
    assert answers_of(entry, entry.answered).tolist() == [-2] * 12
    assert entry.caveat == "optimistic"


def test_each_lesion_may_have_its_own_method(world):
    round = world.round("lesions")
    rules, truth = round.task.rules, versions.read_truth(round.task.rules, round.dataset.truth)
    blank = rules.from_returns((np.zeros(case.size) for case in truth.cases), truth.cases)
    for user, answers in ((world.member, truth.answers), (world.rival, blank)):
        rules.write(answers, truth.cases, path := world.path("masks.zip"))
        world.submit(user, path, "lesions")
    world.work()
    post(world, "lesions", chosen="top", top=2, method="and", **{"lesion-Crack": "or"})
    metrics = Ensemble.objects.get().entry.score.metrics
    assert (metrics["dsc/Spot"]["value"], metrics["dsc/Crack"]["value"]) == (0, 1)


def test_its_page_shows_the_gain_to_those_who_see_every_member(world):
    entries = three_teams(world)
    url = build(world, entries).get_absolute_url()
    for heading in ("Gain over the best member", "What each member adds", "members agree"):
        assert heading in world.client().get(url).text
    submit_wrong_on(world, world.member, [], name="better")
    assert "Ours: a" not in world.client(world.rival).get(url).text
    assert "Ours: a" in world.client(world.organiser).get(url).text
    world.challenge.phases.update(embargoed=True)
    assert world.client(world.rival).get(url).status_code == 404


def test_its_page_follows_a_correction(world):
    url, round = build(world, three_teams(world)).get_absolute_url(), world.round()
    organiser = world.viewer(world.organiser)
    corrections.correct_case(organiser, round.dataset, image="validation_011", value="0", note="x")
    world.work()
    assert "being analysed again" in world.client().get(url).text
    world.work()
    ensemble = Ensemble.objects.get()
    analysis, _ = results.shown(ensemble)
    assert analysis.gains[0].ensemble.value == ensemble.entry.score.value < 1
    stored = {row.name: row.entry.score.value for row in ensemble.members.all()}
    assert {member.name: member.score.value for member in analysis.members} == stored


def test_an_organiser_builds_an_ensemble_in_a_browser(serve, browser, world):
    three_teams(world)
    page = serve().page(browser, world.organiser)
    page.goto(world.round().get_absolute_url())
    page.get_by_role("link", name="Ensembles").click()
    for name in ("Ours: a", "Theirs: b", "Third: c"):
        page.get_by_label(name).check()
    expect(page.locator("#methods")).to_contain_text("3 members")
    expect(page.locator("#methods")).to_contain_text("it needs probabilities")
    expect(page.get_by_role("radio", name="Mean", exact=True)).to_have_count(0)
    page.get_by_role("radio", name="Median").check()
    page.get_by_label("Name").fill("All <three>")
    page.get_by_role("button", name="Build the ensemble").click()
    expect(page.get_by_role("heading", name="All <three>")).to_be_visible(timeout=60_000)
    assert Ensemble.objects.get().method == "median"
    expect(page.locator(".headline")).to_contain_text("1.000")
    page.goto(world.round().get_absolute_url())
    expect(page.locator("tr.ensemble")).to_contain_text("All <three>")
