"""Every error of the API is JSON with a stable code and a message for people."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import BadRequest, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from ninja import errors

from snellen_evaluator.errors import InputError, printable
from snellen_platform.api.tokens import unknown_caller
from snellen_platform.uploads.refusals import Refusal

EXPECTED = (
    InputError,
    Http404,
    errors.HttpError,
    errors.ValidationError,
    BadRequest,
    SuspiciousOperation,
    MultiPartParserError,
    UnreadablePostError,
)


def error_response(request: HttpRequest, error: Any) -> HttpResponse:
    response = _refusal(error).response()
    if response.status_code == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def _refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case InputError():
            return Refusal(422, "refused", str(error))
        case Http404():
            return Refusal(404, "not_found", "There is no such thing, or it is not yours to see.")
        case errors.AuthenticationError():
            return unknown_caller()
        case errors.ValidationError():
            faults = [f"{_place(fault['loc'])}: {fault['msg']}." for fault in error.errors[:5]]
            return Refusal(400, "invalid", printable(" ".join(faults)))
    return Refusal(400, "invalid", "The request's body is malformed, cut short or too long.")


def _place(location: tuple[object, ...]) -> str:
    # After "body" comes the name of the view's parameter, which callers do not know.
    parts = location[2:] if location[0] == "body" else location[1:]
    return ".".join(map(str, parts))[:100] or "The body"


def in_json(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Ninja refuses a method in plain text."""

    @wraps(view)
    def respond(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if response.status_code == 405 and response["Content-Type"] != "application/json":
            allowed = response["Allow"]
            response = Refusal(405, "wrong_method", f"Use {allowed}.").response()
            response["Allow"] = allowed
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return respond
