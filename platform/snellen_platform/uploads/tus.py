"""Version 1.0.0 of the tus protocol, with creation, expiration and termination.

The caller says who is asking, so that sessions and tokens share this.
"""

import base64
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.http import http_date

from snellen_platform.accounts.models import User
from snellen_platform.uploads import store
from snellen_platform.uploads.models import Upload
from snellen_platform.uploads.refusals import Refusal

VERSION = "1.0.0"
BLOCK_BYTES = 2**20


def create(
    request: HttpRequest,
    owner: User,
    *,
    allow: Callable[[], None] = lambda: None,
    route: str = "upload",
) -> HttpResponse:
    """`allow` raises a Refusal if the file could not be used. `route` names the upload's URL."""

    def post() -> HttpResponse:
        size, metadata = _number(request, "Upload-Length"), request.headers.get("Upload-Metadata")
        allow()
        name = _file_name(metadata or "")
        upload = store.create(owner, size=size, name=name, metadata=metadata or "")
        return _reply(201, upload, {"Location": reverse(route, args=[upload.pk])})

    return _dispatch(request, {"POST": post})


def resume(request: HttpRequest, owner: User, key: uuid.UUID) -> HttpResponse:
    def head() -> HttpResponse:
        upload = store.find(owner, key)
        headers = {"Upload-Offset": str(store.offset_of(upload)), "Upload-Length": str(upload.size)}
        if upload.metadata:
            headers["Upload-Metadata"] = upload.metadata
        return _reply(200, upload, headers)

    def delete() -> HttpResponse:
        store.discard(store.find(owner, key))
        return HttpResponse(status=204)

    def patch() -> HttpResponse:
        return _patch(request, store.find(owner, key))

    return _dispatch(request, {"HEAD": head, "PATCH": patch, "DELETE": delete})


def _dispatch(request: HttpRequest, methods: dict[str, Callable[[], HttpResponse]]) -> HttpResponse:
    method = request.method or ""
    # Only on a POST, which the CSRF check covers.
    if method == "POST":
        method = request.headers.get("X-HTTP-Method-Override", method)
    headers = {"Tus-Resumable": VERSION, "Tus-Version": VERSION, "Cache-Control": "no-store"}
    try:
        if method == "OPTIONS":
            response = HttpResponse(status=204)
            headers["Tus-Extension"] = "creation,expiration,termination"
            headers["Tus-Max-Size"] = str(settings.SNELLEN_UPLOAD_BYTES)
        elif method not in methods:
            headers["Allow"] = ", ".join([*methods, "OPTIONS"])
            raise Refusal(405, "wrong_method", f"Use {headers['Allow']}.")
        elif request.headers.get("Tus-Resumable") != VERSION:
            raise Refusal(412, "wrong_version", f"Send the header Tus-Resumable: {VERSION}.")
        else:
            response = methods[method]()
    except Refusal as refusal:
        response = refusal.response()
    for name, value in headers.items():
        response[name] = value
    return response


def _patch(request: HttpRequest, upload: Upload) -> HttpResponse:
    if request.content_type != "application/offset+octet-stream":
        raise Refusal(415, "wrong_type", "Send the bytes as application/offset+octet-stream.")
    # Django reads nothing of a body whose length is not declared.
    if "Transfer-Encoding" in request.headers:
        raise Refusal(411, "length_required", "Send a Content-Length.")
    offset = _number(request, "Upload-Offset")
    length = _number(request, "Content-Length") if request.headers.get("Content-Length") else 0
    if offset == store.offset_of(upload) and offset + length > upload.size:
        raise Refusal(413, "too_large", f"The upload was declared to have {upload.size} bytes.")
    reached = store.append(upload, offset, _blocks(request, upload.size - offset))
    return _reply(204, upload, {"Upload-Offset": str(reached)})


def _blocks(request: HttpRequest, left: int) -> Iterator[bytes]:
    # What came before a cut is kept.
    with suppress(OSError):
        while block := request.read(min(left, BLOCK_BYTES)):
            left -= len(block)
            yield block


def _reply(status: int, upload: Upload, headers: dict[str, str]) -> HttpResponse:
    headers["Upload-Expires"] = http_date(upload.expires.timestamp())
    headers["Upload-Claim"] = store.claim_to(upload)
    return HttpResponse(status=status, headers=headers)


def _number(request: HttpRequest, header: str) -> int:
    text = request.headers.get(header, "")
    if not (text.isascii() and text.isdigit() and len(text) < 30):
        raise Refusal(400, "invalid", f"Send {header}, as a number of bytes.")
    return int(text)


def _file_name(metadata: str) -> str:
    pairs = [pair.strip().partition(" ") for pair in metadata.split(",")]
    with suppress(ValueError):
        if metadata.isascii() and metadata.isprintable():
            values = {key: base64.b64decode(value, validate=True) for key, _, value in pairs}
            return values.get("filename", b"").decode()
    raise Refusal(400, "invalid", "Upload-Metadata takes pairs of a key and its UTF-8 in Base64.")
