from datetime import datetime
from typing import Any

from allauth.account.forms import LoginForm
from allauth.core import ratelimit
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from snellen_platform.api import tokens
from snellen_platform.api.shapes import Input, Output
from snellen_platform.uploads.refusals import Refusal

router = Router(tags=["Account"])


class Credentials(Input):
    login: str = Field(max_length=320, description="A user name or an e-mail address.")
    password: str = Field(max_length=4096)
    name: str = Field("", max_length=100, description="To know the token by.")


class Token(Output):
    id: int
    name: str
    ending: str
    created_at: datetime
    used_at: datetime | None


class NewToken(Token):
    secret: str = Field(description="Shown this once.")


class Me(Output):
    username: str
    administrator: bool
    token: Token


@router.post("/tokens", auth=None, response={201: NewToken})
def create_token(request: HttpRequest, given: Credentials) -> NewToken:
    """Attempts count towards the same limits as those on the sign-in page."""
    # The form counts failures. The page's view counts all attempts, and so do we.
    form = LoginForm(given.model_dump(), request=request)
    if not ratelimit.consume(request, action="login") or form.has_error(
        "__all__", "too_many_login_attempts"
    ):
        raise Refusal(429, "too_many_attempts", "Too many attempts. Try again in five minutes.")
    if not form.is_valid() or not form.user.is_active:
        raise Refusal(401, "wrong_password", "The name or the password is wrong.")
    token, secret = tokens.issue(form.user, given.name)
    return NewToken(**dict(Token.model_validate(token)), secret=secret)


@router.get("/tokens", response=list[Token])
def list_tokens(request: HttpRequest) -> Any:
    return tokens.user_of(request).tokens.all()


@router.delete("/tokens/{int:id}", response={204: None})
def revoke_token(request: HttpRequest, id: int) -> None:
    get_object_or_404(tokens.user_of(request).tokens, pk=id).delete()


@router.get("/me", response=Me)
def get_caller(request: HttpRequest) -> Me:
    user, token = tokens.user_of(request), Token.model_validate(vars(request)["auth"])
    return Me(username=user.username, administrator=user.is_superuser, token=token)
