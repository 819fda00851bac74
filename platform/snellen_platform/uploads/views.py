import uuid

from django.http import Http404, HttpRequest, HttpResponse

from snellen_platform.accounts.models import User
from snellen_platform.uploads import store, tus


def uploads(request: HttpRequest) -> HttpResponse:
    """For organisers' files. A submission's upload begins at its round, which may refuse it."""
    if not isinstance(request.user, User):
        raise Http404
    store.require_organiser(request.user)
    return tus.create(request, request.user)


def upload(request: HttpRequest, key: uuid.UUID) -> HttpResponse:
    if not isinstance(request.user, User):
        raise Http404
    return tus.resume(request, request.user, key)
