"""The tus endpoints, for tokens. Their answers are in headers, so they are described by hand."""

import uuid
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Router

from snellen_platform.api.shapes import ROUND
from snellen_platform.api.tokens import user_of
from snellen_platform.challenges.access import viewer_of
from snellen_platform.submissions.submit import require_turn
from snellen_platform.uploads import store, tus

router = Router(tags=["Uploads"])
ROUTE = "api:upload"
View = Callable[..., HttpResponse]


def _headers(*numbers: str) -> dict[str, Any]:
    schemas: dict[str, Any] = {"Tus-Resumable": {"type": "string", "enum": [tus.VERSION]}}
    schemas |= {name: {"type": "integer", "minimum": 0} for name in numbers}
    return {
        "parameters": [
            {"in": "header", "name": name, "required": True, "schema": schema}
            for name, schema in schemas.items()
        ]
    }


def _creates(path: str) -> Callable[[View], View]:
    """Registers a view for POST, and for the OPTIONS by which a client asks what tus offers."""

    def register(view: View) -> View:
        router.api_operation(["OPTIONS"], path, include_in_schema=False)(view)
        return router.post(path, response={201: None}, openapi_extra=_headers("Upload-Length"))(
            view
        )

    return register


@_creates(ROUND + "/uploads")
def begin_submission_upload(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    """Refused if the phase is closed, the quota spent or the file too large.

    `Location` ends in the upload's id. `Upload-Metadata` may give a `filename`.
    """
    viewer = viewer_of(request.user, slug)
    round = viewer.round(task, phase)
    user = user_of(request)
    return tus.create(request, user, allow=lambda: require_turn(viewer, round), route=ROUTE)


@_creates("/uploads")
def begin_organiser_upload(request: HttpRequest) -> HttpResponse:
    """For a dataset, a correction or an import."""
    user = user_of(request)
    store.require_organiser(user)
    return tus.create(request, user, route=ROUTE)


def _resume(request: HttpRequest, id: uuid.UUID) -> HttpResponse:
    return tus.resume(request, user_of(request), id)


_BYTES = {"application/offset+octet-stream": {"schema": {"type": "string", "format": "binary"}}}
for method, name, status, extra in [
    ("HEAD", "get_upload_offset", 200, _headers()),
    ("PATCH", "send_bytes", 204, _headers("Upload-Offset") | {"requestBody": {"content": _BYTES}}),
    ("DELETE", "abandon_upload", 204, _headers()),
    ("OPTIONS", "", 204, None),
    # For X-HTTP-Method-Override.
    ("POST", "", 204, None),
]:
    router.api_operation(
        [method],
        "/uploads/{uuid:id}",
        url_name="upload",
        operation_id=name,
        summary=name.replace("_", " ").capitalize(),
        response={status: None},
        include_in_schema=bool(name),
        openapi_extra=extra,
    )(_resume)
