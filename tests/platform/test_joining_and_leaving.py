import pytest
from django.db import IntegrityError
from django.urls import reverse

from snellen_evaluator.errors import InputError
from snellen_platform.organising import entrants
from snellen_platform.teams import invitations, joining

DOWNLOAD = reverse("download", args=["tiny", "grading", "train", "images.zip"])


def take(world, user, role, team=None):
    invitation = invitations.invite(world.viewer(world.organiser), role=role, team=team)
    return invitations.accept(user, invitation.token, accepts_terms=True, team_name="Fresh")


def test_data_waits_for_the_terms_and_for_approval(make_world):
    world = make_world("terms: No *re-identification*.")
    world.challenge.approve_teams = True
    world.challenge.save()
    client, join = world.client(world.stranger), reverse("join", args=["tiny"])
    assert "Accept the terms" in client.post(join, {"name": "New"}).text
    assert world.challenge.teams.count() == 2
    client.post(join, {"name": "New", "accepts_terms": "on"})
    assert client.get(DOWNLOAD).status_code == 404
    entrants.approve(world.viewer(world.organiser), world.viewer(world.stranger).team)
    assert client.get(DOWNLOAD).status_code == 200


def test_changed_terms_are_accepted_again_by_each_member(world):
    world.challenge.terms = "No commercial use."
    world.challenge.save()
    client = world.client(world.member)
    assert client.get(DOWNLOAD).status_code == 404
    assert "terms have changed" in client.get("/c/tiny/").text
    client.post(reverse("terms", args=["tiny"]))
    assert client.get(DOWNLOAD).status_code == 200
    assert world.client(world.rival).get(DOWNLOAD).status_code == 404


def test_the_database_allows_a_person_one_role(world):
    with pytest.raises(IntegrityError):
        world.challenge.memberships.create(user=world.member, role="reader")


def test_a_team_that_never_submitted_goes_with_its_last_member_who_is_free(world):
    world.client(world.member).post(reverse("team-leave", args=["tiny"]))
    assert not world.challenge.teams.filter(name="Ours").exists()
    assert take(world, world.member, "member", world.viewer(world.rival).team).team.name == "Theirs"


@pytest.mark.parametrize("spent_by", ["submitting", "disqualification"])
def test_leaving_gives_no_fresh_start(world, spent_by):
    ours, theirs = world.viewer(world.member).team, world.viewer(world.rival).team
    if spent_by == "submitting":
        world.submit_grades(world.member)
    else:
        entrants.disqualify(world.viewer(world.organiser), ours, "Two accounts")
    joining.leave(world.viewer(world.member))
    page = world.client(world.member).post(reverse("join", args=["tiny"]), {"name": "Fresh"})
    assert "second quota" in page.text
    with pytest.raises(InputError, match="second quota"):
        take(world, world.member, "member", theirs)
    assert world.challenge.teams.count() == 2


def test_someone_who_left_may_rejoin_or_be_released(world):
    ours = world.submit_grades(world.member).team
    joining.leave(world.viewer(world.member))
    take(world, world.member, "member", ours)
    joining.leave(world.viewer(world.member))
    organiser = world.client(world.organiser)
    assert "Release them" in organiser.get(reverse("organise-team", args=["tiny", ours.pk])).text
    release = reverse("organise-team-action", args=["tiny", ours.pk, "release"])
    organiser.post(release, {"value": "member"})
    assert take(world, world.member, "member").team.name == "Fresh"


@pytest.mark.parametrize(
    ("first", "then"),
    [("member", "reader"), ("reader", "member"), ("organiser", "member"), ("organiser", "reader")],
)
def test_a_former_role_rules_the_others_out(world, first, then):
    membership = take(world, world.stranger, first)
    world.client(world.organiser).post(reverse("organise-remove", args=["tiny", membership.pk]))
    assert world.viewer(world.stranger).role is None
    with pytest.raises(InputError, match="compete"):
        take(world, world.stranger, then)


def test_a_team_renames_itself_until_finals_are_fixed(world):
    client, url = world.client(world.member), reverse("team", args=["tiny"])
    assert "already a team" in client.post(url, {"name": "THEIRS"}).text
    assert "&lt;b&gt;Us" in client.post(url, {"name": "<b>Us"}, follow=True).text
    world.pass_deadline()
    assert "only an organiser" in client.post(url, {"name": "Winners"}).text
    assert world.viewer(world.member).team.name == "<b>Us"
