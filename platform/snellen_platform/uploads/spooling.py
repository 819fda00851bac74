"""Who may put the files of a multipart body on the disk. Django spools before any view runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.files.uploadhandler import FileUploadHandler, TemporaryFileUploadHandler
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render

from snellen_platform.accounts.models import User
from snellen_platform.policy import View
from snellen_platform.uploads import store
from snellen_platform.uploads.refusals import Refusal

# For a form's other fields. A body this small is not counted as an upload.
SLACK_BYTES = 2**22


class _Dropping(FileUploadHandler):
    """Keeps nothing. An empty list of handlers would mean the default ones."""

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        pass

    def file_complete(self, file_size: int) -> None:
        pass


@contextmanager
def allowed(request: HttpRequest, owner: User) -> Iterator[None]:
    """Within this, the request's files are kept, and count towards what `owner` holds."""
    declared = request.headers.get("Content-Length", "")
    size = int(declared) if declared.isdecimal() and len(declared) < 30 else 0
    store.require_size(size, slack=SLACK_BYTES)
    held = None
    if size > SLACK_BYTES:
        held = store.create(owner, size=min(size, settings.SNELLEN_UPLOAD_BYTES), name="form")
    request.upload_handlers = [TemporaryFileUploadHandler(request)]
    try:
        yield
    finally:
        if held:
            store.discard(held)


def guard(view: View) -> View:
    """Middleware, for those who are signed in by a session."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        if request.content_type != "multipart/form-data":
            return view(request)
        request.upload_handlers = [_Dropping(request)]
        if not isinstance(request.user, User) or not store.may_upload(request.user):
            return view(request)
        try:
            with allowed(request, request.user):
                return view(request)
        except Refusal as refusal:
            context = {"refusal": refusal}
            return render(request, "uploads/refused.html", context, status=refusal.status)

    return respond
