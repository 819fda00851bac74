from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.urls import reverse

from snellen_evaluator.errors import InputError
from snellen_platform.accounts.models import User
from snellen_platform.api import tokens
from snellen_platform.challenges.access import viewer_of
from snellen_platform.organising.creating import create_from_preset
from snellen_platform.teams.joining import found_team
from snellen_platform.teams.recovery import reset_link

from tests.platform.site import environment, snellen

NEW = {"password1": "fovea-and-macula", "password2": "fovea-and-macula"}


@pytest.fixture
def root(db):
    return User.objects.create_superuser("root")


def works(path, user):
    Client().post(path, NEW)
    user.refresh_from_db()
    return user.check_password(NEW["password1"])


def join_elsewhere(user, root):
    create_from_preset(root, slug="other", title="Other")
    found_team(viewer_of(user, "other"), "Away", accepts_terms=True)


def test_an_organisers_link_sets_a_members_password_once(world):
    session, (_, secret) = world.client(world.member), tokens.issue(world.member, "laptop")
    team = reverse("team", args=["tiny"])
    form = {"username": "Member"}
    page = world.client(world.organiser).post(reverse("organise-reset", args=["tiny"]), form)
    assert works(page.context["path"], world.member)
    assert Client().get(page.context["path"]).status_code == 404
    assert session.get(team).status_code == 404
    assert Client().get("/api/me", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    assert "password of member" in world.challenge.acts.last().text


@pytest.mark.parametrize("name", ["root", "colleague", "stranger", "rival", "nobody"])
def test_an_organiser_gets_no_link_that_leads_beyond_their_own_teams(world, root, name):
    world.challenge.memberships.create(user=root, role="reader")
    world.challenge.memberships.create(user=User.objects.create_user("colleague"), role="organiser")
    join_elsewhere(world.rival, root)
    with pytest.raises(InputError):
        reset_link(world.viewer(world.organiser), name)


@pytest.mark.parametrize("change", ["joins elsewhere", "is promoted", "maker leaves"])
def test_a_link_dies_when_its_maker_could_no_longer_make_it(world, root, change):
    path = reset_link(world.viewer(world.organiser), "member")
    if change == "joins elsewhere":
        join_elsewhere(world.member, root)
    elif change == "is promoted":
        User.objects.filter(username="member").update(is_superuser=True)
    else:
        world.organiser.memberships.all().delete()
    assert not works(path, world.member)


def test_a_link_cannot_be_passed_off_as_the_terminals_or_as_anothers(world):
    token = reset_link(world.viewer(world.organiser), "member").split("/")[-2]
    assert not works(reverse("recover", args=[world.member.pk, 0, token]), world.member)
    other = reverse("recover", args=[world.rival.pk, world.organiser.pk, token])
    assert not works(other, world.rival)


def test_an_administrator_helps_anyone_but_another_administrator(world, root):
    assert works(reset_link(world.viewer(root), "stranger"), world.stranger)
    User.objects.create_superuser("second")
    with pytest.raises(InputError, match="snellen reset-password"):
        reset_link(world.viewer(root), "second")


def test_a_locked_out_administrator_gets_back_in_from_the_terminal(transactional_db, root):
    unknown = snellen("reset-password", "rot", env=environment())
    assert (unknown.returncode, "Administrators: root" in unknown.stderr) == (2, True)
    link = snellen("reset-password", "root", env=environment()).stdout.splitlines()[0]
    assert works(urlsplit(link).path, root)
