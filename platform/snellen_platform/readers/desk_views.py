"""The reader's pages, and what their script calls."""

import time

from django.contrib.auth.decorators import login_required
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from pydantic import ValidationError

from snellen_evaluator.errors import InputError
from snellen_platform.challenges.access import Viewer, viewer_of
from snellen_platform.challenges.models import Membership
from snellen_platform.readers import reads
from snellen_platform.readers.desk import Answer, Desk, Locked
from snellen_platform.readers.models import Study


def _studies(viewer: Viewer) -> QuerySet[Study]:
    if viewer.role != Membership.Role.READER:
        raise Http404
    return Study.objects.filter(round__task__challenge=viewer.challenge).select_related(
        "round__task__challenge", "round__phase", "round__dataset__truth__images"
    )


def _desk(viewer: Viewer, pk: int) -> Desk:
    study = get_object_or_404(_studies(viewer), pk=pk)
    assert viewer.user
    return Desk(study, viewer.user)


@login_required
def reading(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    rows = []
    for study in _studies(viewer).order_by("round"):
        assert viewer.user
        desk = Desk(study, viewer.user)
        reader = desk.reader()
        read = reads.count_read(reader) if reader else 0
        rows.append((study, read, len(desk.cases), desk.why_locked()))
    return render(request, "readers/reading.html", {"viewer": viewer, "rows": rows})


@login_required
@never_cache
@ensure_csrf_cookie
def desk(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    desk = _desk(viewer, pk)
    if viewer.owes_terms:
        return redirect("terms", slug)
    if desk.why_locked():
        return redirect("reading", slug)
    reading = desk.study.round.task.rules.reading()
    state = {"widget": reading.widget, "cases": desk.listing(), "now": time.time() * 1000}
    context = {"viewer": viewer, "study": desk.study, "reading": reading, "state": state}
    return render(request, "readers/desk.html", context)


@never_cache
def photo(request: HttpRequest, slug: str, pk: int, token: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    desk = _desk(viewer, pk)
    if viewer.owes_terms or desk.why_locked():
        raise Http404
    return HttpResponse(desk.photo(desk.case(token)), content_type="image/png")


@never_cache
def answer(request: HttpRequest, slug: str, pk: int, token: str) -> HttpResponse:
    desk = _desk(viewer_of(request.user, slug), pk)
    case = desk.case(token)
    if request.method != "POST":
        return JsonResponse(desk.answer(case))
    try:
        saved = desk.save(case, Answer.model_validate_json(request.body))
    except ValidationError:
        return JsonResponse({"error": "That is not an answer. Reload the page."}, status=400)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=409 if isinstance(error, Locked) else 400)
    return JsonResponse({"saved": saved})
