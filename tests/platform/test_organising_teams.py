import pytest
from django.http import Http404
from django.urls import reverse

from snellen_evaluator.errors import InputError
from snellen_platform.organising import entrants
from snellen_platform.teams.joining import found_team

from tests import tiny


def act(world, team, action, value=""):
    url = reverse("organise-team-action", args=["tiny", team.pk, action])
    return world.client(world.organiser).post(url, {"value": value}, follow=True)


def ranked(round):
    return list(round.standings.values_list("rank", "entry__team__name"))


def test_a_waiting_team_is_approved_or_declined_and_may_ask_again(world):
    world.challenge.approve_teams = True
    world.challenge.save()
    act(world, found_team(world.viewer(world.stranger), "New", accepts_terms=True), "decline")
    team = found_team(world.viewer(world.stranger), "New", accepts_terms=True)
    assert "1 team is waiting" in world.client(world.organiser).get("/c/tiny/organise/").text
    act(world, team, "approve")
    assert world.viewer(world.stranger).competes
    assert "New is approved" in act(world, team, "decline").text


def test_disqualifying_takes_a_reason_and_moves_the_others_up_until_reinstatement(world):
    ours = world.submit_grades(world.member).team
    world.submit_grades(world.rival, wrong=3)
    assert "Give a reason" in act(world, ours, "disqualify", " ").text
    act(world, ours, "disqualify", "Trained on the validation set")
    assert ranked(world.round()) == [(1, "Theirs")]
    assert "Trained on the validation set" in world.client(world.member).get("/c/tiny/").text
    act(world, ours, "reinstate")
    assert ranked(world.round()) == [(1, "Ours"), (2, "Theirs")]
    assert [a.text for a in world.challenge.acts.filter(user=world.organiser).order_by("pk")] == [
        "Disqualified the team Ours: Trained on the validation set",
        "Reinstated the team Ours.",
    ]


def test_a_team_reinstated_after_the_deadline_gets_its_final_run(world, engine):
    ours = world.submit(world.member, tiny.bundle(world.path("m.zip"), "0")).team
    world.work(engine)
    act(world, ours, "disqualify", "A misunderstanding")
    world.pass_deadline()
    act(world, ours, "reinstate")
    world.work(engine)
    assert ranked(world.round(phase="test")) == [(1, "Ours")]


def test_an_extra_try_admits_one_more_submission(world):
    world.challenge.phases.update(total_limit=1)
    ours = world.submit_grades(world.member).team
    act(world, ours, "grant", "grading/validation")
    world.submit_grades(world.member, wrong=1)
    with pytest.raises(InputError, match="1 submission"):
        world.submit_grades(world.member, wrong=2)
    assert "takes no uploads" in act(world, ours, "grant", "grading/test").text


def test_the_acts_themselves_refuse_anyone_but_an_organiser(world):
    viewer = world.viewer(world.member)
    with pytest.raises(Http404):
        entrants.disqualify(viewer, world.viewer(world.rival).team, "Too good")
    with pytest.raises(Http404):
        entrants.grant_try(viewer, viewer.team, world.round())
