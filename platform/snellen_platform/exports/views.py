from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from snellen_platform.challenges.access import organiser_of
from snellen_platform.exports.models import Export
from snellen_platform.exports.writing import start_export
from snellen_platform.work import blobs


def export(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    if request.method == "POST":
        return redirect(start_export(viewer))
    last = Export.objects.filter(challenge=viewer.challenge).first()
    return render(request, "exports/export.html", {"viewer": viewer, "export": last})


def download(request: HttpRequest, slug: str) -> FileResponse:
    last = get_object_or_404(Export, challenge=organiser_of(request.user, slug).challenge)
    return FileResponse(blobs.open_blob(last.file), as_attachment=True, filename=str(last))
