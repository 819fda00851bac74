import pytest
from django.core import mail
from django.http import Http404
from django.urls import reverse
from django.utils import timezone

from snellen_evaluator.errors import InputError
from snellen_platform.accounts.models import User
from snellen_platform.teams import joining
from snellen_platform.teams.invitations import invite
from snellen_platform.teams.models import Invitation


def team_link(world):
    world.client(world.member).post(reverse("team-invite", args=["tiny"]), {"note": "Ada"})
    return Invitation.objects.last().get_absolute_url()


def test_a_newcomer_signs_up_by_a_teams_link_and_joins_it(world, client):
    link = team_link(world)
    assert link in world.client(world.member).get(reverse("team", args=["tiny"])).text
    assert "join the team Ours" in client.get(link).text
    form = {"username": "ada", "password1": "fovea-and-macula", "next": link}
    assert client.post(reverse("account_signup"), form).url == link
    ada = User.objects.get(username="ada")
    client.get(link)
    assert world.viewer(ada).role is None
    client.post(link)
    assert world.viewer(ada).team.name == "Ours"
    assert client.get(link).url == "/c/tiny/"
    assert world.client(world.stranger).post(link).status_code == 404


@pytest.mark.parametrize("end", ["revoked", "expired", "its maker left"])
def test_a_link_that_has_ended_admits_no_one(world, end):
    world.submit_grades(world.member)
    link, pk = team_link(world), Invitation.objects.get().pk
    if end == "revoked":
        world.client(world.member).post(reverse("invitation-revoke", args=["tiny", pk]))
    elif end == "expired":
        Invitation.objects.update(expires_at=timezone.now())
    else:
        joining.leave(world.viewer(world.member))
    assert world.client(world.stranger).post(link).status_code == 404
    assert world.viewer(world.stranger).role is None


def test_a_member_invites_to_their_own_team_and_nothing_else(world):
    viewer, theirs = world.viewer(world.member), world.viewer(world.rival).team
    for role, team in [("organiser", None), ("organiser", viewer.team), ("member", theirs)]:
        with pytest.raises(Http404):
            invite(viewer, role=role, team=team)
    link, pk = team_link(world), Invitation.objects.get().pk
    rival = world.client(world.rival)
    assert rival.post(reverse("invitation-revoke", args=["tiny", pk])).status_code == 404
    assert link not in rival.get(reverse("team", args=["tiny"])).text


def test_someone_with_a_role_cannot_take_another_and_does_not_spend_the_link(world):
    link = team_link(world)
    assert "only one" in world.client(world.rival).post(link).text
    assert world.viewer(world.rival).team.name == "Theirs"
    assert Invitation.objects.open().exists()


@pytest.mark.parametrize(("reusable", "state"), [(False, "approved"), (True, "waiting")])
def test_a_private_challenge_is_entered_by_a_founders_link(world, reusable, state):
    world.challenge.private = world.challenge.approve_teams = True
    world.challenge.save()
    client = world.client(world.stranger)
    assert client.post(reverse("join", args=["tiny"]), {"name": "New"}).status_code == 404
    assert "tiny" not in client.get("/").text
    invitation = invite(world.viewer(world.organiser), role="member", reusable=reusable)
    assert "already a team" in client.post(invitation.get_absolute_url(), {"name": "ours"}).text
    client.post(invitation.get_absolute_url(), {"name": "New"})
    assert world.viewer(world.stranger).team.state == state
    assert Invitation.objects.open().exists() == reusable


def test_a_reader_accepts_the_terms_and_goes_to_the_reading_desk(world):
    world.challenge.terms = "Keep the photographs to yourself."
    world.challenge.save()
    link = invite(world.viewer(world.organiser), role="reader").get_absolute_url()
    client = world.client(world.stranger)
    assert "Accept the terms" in client.post(link).text
    assert client.post(link, {"accepts_terms": "on"}).url == reverse("reading", args=["tiny"])
    assert world.viewer(world.stranger).role == "reader"


def test_a_co_organiser_has_a_link_of_their_own_and_is_in_the_audit_trail(world):
    with pytest.raises(InputError, match="link of their own"):
        invite(world.viewer(world.organiser), role="organiser", reusable=True)
    world.client(world.organiser).post(
        reverse("organise-people", args=["tiny"]), {"role": "organiser"}
    )
    world.client(world.stranger).post(Invitation.objects.get().get_absolute_url())
    assert world.viewer(world.stranger).is_organiser
    assert world.challenge.acts.last().text == "Became an organiser, invited by organiser."


@pytest.mark.parametrize("sends_mail", [False, True])
def test_an_invitation_is_mailed_only_where_there_is_a_mail_server(world, settings, sends_mail):
    settings.SNELLEN_SENDS_MAIL = sends_mail
    form = {"role": "member", "email": "ada@example.org"}
    url = reverse("organise-people", args=["tiny"])
    page = world.client(world.organiser).post(url, form, follow=True)
    world.work()
    link = Invitation.objects.get().get_absolute_url()
    assert link in page.text
    assert ("mail it to" in page.text) == sends_mail
    assert [link in message.body for message in mail.outbox] == [True] * sends_mail
