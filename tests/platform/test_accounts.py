import re

import pytest
from django.core import mail
from django.test import Client
from django.urls import reverse

from snellen_platform.accounts.first import setup_path
from snellen_platform.accounts.models import User

pytestmark = pytest.mark.django_db
PASSWORD, OTHER = "fovea-and-macula", "optic-disc-margin"


def sign_up(client, name="ada", email="ada@example.org"):
    form = {"username": name, "email": email, "password1": PASSWORD}
    return client.post(reverse("account_signup"), form, follow=True)


def signs_in(name, password):
    client = Client()
    client.post(reverse("account_login"), {"login": name, "password": password})
    return "_auth_user_id" in client.session


def test_the_first_administrator_is_made_once_by_a_secret_link(client):
    path, form = setup_path(), {"username": "root", "password1": PASSWORD, "password2": PASSWORD}
    assert client.post(reverse("setup", args=["guess"]), form).status_code == 404
    client.post(path, form)
    assert User.objects.get().is_superuser
    assert Client().get(path).status_code == 404


def test_signing_up_sends_no_mail_and_claims_none(client):
    page = sign_up(client)
    assert "mail" not in page.text.lower()
    assert not mail.outbox
    assert not User.objects.get().is_superuser
    assert signs_in("Ada", PASSWORD)
    assert signs_in("ada@example.org", PASSWORD)


def test_an_address_is_optional_and_a_weak_password_is_refused(client):
    weak = client.post(reverse("account_signup"), {"username": "ada", "password1": "password"})
    assert "too common" in weak.text
    sign_up(client, email="")
    assert signs_in("ada", PASSWORD)


def test_guessing_locks_even_the_right_password_out(client):
    sign_up(client)
    assert not any(signs_in("ada", f"guess-{i}") for i in range(5))
    assert not signs_in("ada", PASSWORD)


def test_changing_the_password_takes_the_old_one(client):
    sign_up(client)
    new = {"password1": OTHER, "password2": OTHER}
    client.post(reverse("account_change_password"), new | {"oldpassword": "wrong"})
    assert signs_in("ada", PASSWORD)
    client.post(reverse("account_change_password"), new | {"oldpassword": PASSWORD}, follow=True)
    assert signs_in("ada", OTHER)


def test_a_new_address_takes_the_password_and_retires_the_old_one(client):
    sign_up(Client(), "bo", "bo@example.org")
    sign_up(client)
    url = reverse("account")
    assert "not your password" in client.post(url, {"email": "a@example.org", "password": "x"}).text
    taken = client.post(url, {"email": "BO@example.org", "password": PASSWORD})
    assert "Another account" in taken.text
    client.post(url, {"email": "a@example.org", "password": PASSWORD})
    assert signs_in("a@example.org", PASSWORD)
    assert not signs_in("ada@example.org", PASSWORD)


@pytest.mark.parametrize("name", ["account_reset_password", "account_reset_password_done"])
def test_with_no_mail_server_the_reset_pages_say_whom_to_ask(client, name):
    sign_up(Client())
    assert "sends no mail" in client.post(reverse(name), {"email": "ada@example.org"}).text
    assert not mail.outbox


def test_with_a_mail_server_a_mailed_link_sets_the_password(client, settings):
    settings.SNELLEN_SENDS_MAIL = True
    sign_up(Client())
    client.post(reverse("account_reset_password"), {"email": "ada@example.org"}, follow=True)
    form = client.get(re.search(r"http://\S+", mail.outbox[0].body)[0]).url
    assert "Set it" in client.get(form).text
    done = client.post(form, {"password1": OTHER, "password2": OTHER}, follow=True)
    assert "Your password is set" in done.text
    assert signs_in("ada", OTHER)
