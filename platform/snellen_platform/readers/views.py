"""The organiser's pages."""

import io
from typing import Any

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from snellen_evaluator.readers.panel import Panel
from snellen_platform.challenges.access import Viewer, organiser_of
from snellen_platform.challenges.forms import errors_as_messages, errors_on
from snellen_platform.challenges.models import Membership
from snellen_platform.leaderboards.drawing import figure_response
from snellen_platform.readers import forms, progress, results, studies
from snellen_platform.readers.models import Result, Study
from snellen_platform.teams import invitations


def _study(request: HttpRequest, slug: str, task: str, phase: str) -> tuple[Viewer, Study]:
    viewer = organiser_of(request.user, slug)
    return viewer, get_object_or_404(Study, round=viewer.round(task, phase))


def _page(
    request: HttpRequest, name: str, viewer: Viewer, study: Study, **more: Any
) -> HttpResponse:
    context = {"viewer": viewer, "round": study.round, "study": study, **more}
    return render(request, f"readers/{name}.html", context)


def study(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    found = Study.objects.filter(round=viewer.round(task, phase)).first()
    if found is None:
        return set_up(request, slug, task, phase)
    if not found.readers.exists():
        return _page(request, "results", viewer, found)
    shown = results.shown(found)
    if shown.updating and request.GET.get("showing") == shown.key:
        return HttpResponse(status=204)
    tables = _tables(shown.panel) if shown.panel else {}
    return _page(request, "results", viewer, found, shown=shown, panel=shown.panel, **tables)


def _tables(panel: Panel) -> dict[str, Any]:
    groups = {
        "reader": panel.readers,
        "mean": [panel.mean] if panel.mean and len(panel.readers) > 1 else [],
        "model": panel.entries,
    }
    leader = panel.entries[0].name if panel.entries else None
    return {
        "titles": [panel.titles[key] for key in panel.columns],
        "rows": [
            (group, row.name, [row.metrics[key] for key in panel.columns])
            for group, rows in groups.items()
            for row in rows
        ],
        "verdicts": [each.verdict for each in panel.comparisons if each.entry == leader],
    }


def figure(request: HttpRequest, slug: str, task: str, phase: str, key: str) -> HttpResponse:
    result = get_object_or_404(
        Result.objects.exclude(panel=""), study=_study(request, slug, task, phase)[1]
    )
    return figure_response((result.panel,), key, Panel.model_validate_json(result.panel).plots)


def set_up(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    round = viewer.round(task, phase)
    found = Study.objects.filter(round=round).first()
    form = forms.StudyForm(request.POST or None, round, found)
    if form.is_valid():
        with errors_on(form):
            studies.set_up(viewer, round, **form.cleaned_data)
            messages.success(request, "Saved." if found else "The study is ready for readers.")
            return redirect("study_readers", slug, task, phase)
    context = {"viewer": viewer, "round": round, "study": found, "form": form}
    return render(request, "readers/set_up.html", context)


def readers(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer, study = _study(request, slug, task, phase)
    posted = {request.POST.get("form"): request.POST}
    choice = forms.ChoiceForm(posted.get("choose"), study)
    invite = forms.InviteForm(posted.get("invite"))
    upload = (
        forms.ImportForm(request.POST, request.FILES) if "import" in posted else forms.ImportForm()
    )
    if choice.is_valid():
        studies.choose(viewer, study, **choice.cleaned_data)
        return redirect(study)
    if invite.is_valid():
        invitations.invite(viewer, role=Membership.Role.READER, **invite.cleaned_data)
        return redirect(f"{request.path}#invite")
    if upload.is_valid():
        file = upload.cleaned_data["file"]
        return redirect(studies.start_import(viewer, study, file.store(), file.name))
    return _page(
        request,
        "readers",
        viewer,
        study,
        rows=progress.progress(study),
        not_started=progress.not_started(study),
        invitations=invitations.open_invitations(viewer).filter(role=Membership.Role.READER),
        choice=choice,
        invite=invite,
        upload=upload,
    )


@require_POST
def act(request: HttpRequest, slug: str, task: str, phase: str, pk: int, act: str) -> HttpResponse:
    viewer, study = _study(request, slug, task, phase)
    with errors_as_messages(request):
        if act == "revoke":
            invitations.revoke(viewer, get_object_or_404(viewer.challenge.invitations, pk=pk))
            return redirect("study_readers", slug, task, phase)
        reader = get_object_or_404(study.readers, pk=pk)
        match act:
            case "show":
                return redirect(studies.start_showing(viewer, reader))
            case "hide":
                studies.hide(viewer, reader)
            case "remove":
                studies.remove(viewer, reader)
            case "rename":
                studies.rename(viewer, reader, request.POST.get("name", ""))
            case _:
                raise Http404
    return redirect("study_readers", slug, task, phase)


def download(request: HttpRequest, slug: str, task: str, phase: str) -> FileResponse:
    file = io.BytesIO(progress.archive(_study(request, slug, task, phase)[1]))
    return FileResponse(file, as_attachment=True, filename=f"{slug}-{task}-{phase}-reads.zip")
