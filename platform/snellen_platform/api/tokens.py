"""Making tokens, and knowing a caller by one."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer

from snellen_evaluator.errors import InputError, printable
from snellen_platform.accounts.models import User
from snellen_platform.api.models import Token
from snellen_platform.uploads.refusals import Refusal

MOST_TOKENS = 50


def issue(user: User, name: str) -> tuple[Token, str]:
    """The token, and its secret."""
    if user.tokens.count() >= MOST_TOKENS:
        raise InputError(f"You have {MOST_TOKENS} tokens. Revoke one on the page of your tokens.")
    secret = f"snellen_{secrets.token_hex(24)}"
    name = printable(name).strip()[:100] or "Unnamed"
    return user.tokens.create(name=name, digest=_digest(secret), ending=secret[-4:]), secret


def _digest(secret: str) -> str:
    # A secret of 192 random bits needs neither salt nor a slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()


class Bearer(HttpBearer):
    """Sets `request.user`. Cookies count for nothing, so the API needs no CSRF check."""

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        valid = Token.objects.filter(digest=_digest(token), user__is_active=True)
        if found := valid.select_related("user").first():
            request.user, now = found.user, timezone.now()
            # A write for every request would queue behind the workers'.
            if found.used_at is None or now - found.used_at > timedelta(minutes=10):
                Token.objects.filter(pk=found.pk).update(used_at=now)
        return found


bearer = Bearer()


def anyone(request: HttpRequest) -> bool:
    """After `bearer`, for what is public. A bad token is an error, not a quiet demotion."""
    request.user = AnonymousUser()
    return "Authorization" not in request.headers


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def unknown_caller() -> Refusal:
    message = "The token is missing, wrong or revoked. Get one with `snellen login`."
    return Refusal(401, "unauthenticated", message)
