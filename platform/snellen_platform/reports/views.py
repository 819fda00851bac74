from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from snellen_platform.challenges.access import organiser_of
from snellen_platform.challenges.forms import errors_as_messages
from snellen_platform.policy import FIGURE_POLICY
from snellen_platform.reports import making
from snellen_platform.reports.models import Report
from snellen_platform.work import blobs

# A report gives labels away, and carries its own styles and pictures.
_HEADERS = {"Cache-Control": "private, no-store", "Content-Security-Policy": FIGURE_POLICY}


def report(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    round = viewer.round(task, phase)
    if request.method == "POST":
        with errors_as_messages(request):
            return redirect(making.start(viewer, round, photos="photos" in request.POST))
    last = Report.objects.filter(round=round).first()
    context = {
        "viewer": viewer,
        "round": round,
        "report": last,
        "outdated": last and last.source != making.source_of(round),
        "scored": round.standings.exists(),
    }
    return render(request, "reports/report.html", context)


def _last(request: HttpRequest, slug: str, task: str, phase: str) -> Report:
    return get_object_or_404(Report, round=organiser_of(request.user, slug).round(task, phase))


def page(request: HttpRequest, slug: str, task: str, phase: str) -> FileResponse:
    last = _last(request, slug, task, phase)
    return FileResponse(blobs.open_blob(last.page), filename=f"{last}.html", headers=_HEADERS)


def archive(request: HttpRequest, slug: str, task: str, phase: str) -> FileResponse:
    last = _last(request, slug, task, phase)
    file = blobs.open_blob(last.archive)
    return FileResponse(file, as_attachment=True, filename=f"{last}.zip", headers=_HEADERS)
