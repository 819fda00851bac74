import re

from allauth.account.signals import password_reset
from django.test import Client

from snellen_platform.api import tokens
from snellen_platform.api.models import Token

from tests.platform.calls import caller, refusal, send

PASSWORD = "a long synthetic password"


def log_in(login="member", password=PASSWORD):
    return send(caller(), "post", "/api/tokens", login=login, password=password)


def me(secret):
    return Client().get("/api/me", headers={"Authorization": f"Bearer {secret}"})


def with_password(user):
    user.set_password(PASSWORD)
    user.save()


def test_a_password_gets_a_token_that_is_stored_only_as_a_hash(world):
    with_password(world.member)
    secret = log_in().json()["secret"]
    assert me(secret).json()["username"] == "member"
    assert secret[8:-4] not in str(list(Token.objects.values()))
    assert Token.objects.get().used_at
    assert log_in("member@example.org").status_code == 201


def test_a_wrong_password_and_an_unknown_name_get_the_same_answer(world):
    with_password(world.member)
    assert refusal(log_in(password="no")) == (401, "wrong_password")
    assert log_in("nobody").json() == log_in(password="no").json()


def test_the_page_and_the_api_share_one_limit_on_attempts(world):
    with_password(world.member)
    for _ in range(3):
        Client().post("/accounts/login/", {"login": "member", "password": "no"})
    assert [log_in(password="no").status_code for _ in range(2)] == [401, 401]
    assert refusal(log_in()) == (429, "too_many_attempts")
    assert not Token.objects.exists()


def test_the_page_shows_a_secret_once_and_revokes_it(world):
    client = world.client(world.member)
    made = client.post("/tokens/", {"name": "<b>cluster"})
    secret = re.search(r"snellen_[0-9a-f]{48}", made.text)[0]
    assert "no-store" in made["Cache-Control"]
    listed = client.get("/tokens/").text
    assert "&lt;b&gt;cluster" in listed
    assert secret not in listed
    revoke = f"/tokens/{Token.objects.get().pk}/revoke/"
    assert world.client(world.rival).post(revoke).status_code == 404
    assert me(secret).status_code == 200
    client.post(revoke)
    assert refusal(me(secret)) == (401, "unauthenticated")


def test_a_token_revokes_only_its_users_tokens(world):
    theirs, _ = tokens.issue(world.rival, "")
    client = caller(world.member)
    assert client.delete(f"/api/tokens/{theirs.pk}").status_code == 404
    [mine] = client.get("/api/tokens").json()
    assert client.delete(f"/api/tokens/{mine['id']}").status_code == 204
    assert client.get("/api/me").status_code == 401


def test_a_reset_password_or_a_closed_account_ends_its_tokens(world):
    ours, theirs = (tokens.issue(user, "")[1] for user in (world.member, world.rival))
    password_reset.send(None, request=None, user=world.member)
    assert (me(ours).status_code, me(theirs).status_code) == (401, 200)
    world.rival.is_active = False
    with_password(world.rival)
    assert (me(theirs).status_code, log_in("rival").status_code) == (401, 401)


def test_the_api_ignores_cookies_and_never_demotes_a_bad_token(world):
    client = world.client(world.organiser)
    assert client.get("/api/me").status_code == 401
    assert client.get("/api/challenges/tiny").json()["role"] is None
    bad = {"Authorization": "Bearer snellen_0"}
    assert client.get("/api/challenges/tiny", headers=bad).status_code == 401
