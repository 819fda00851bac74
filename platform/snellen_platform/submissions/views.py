from pathlib import Path

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from snellen_evaluator.errors import InputError
from snellen_platform.challenges.access import viewer_of
from snellen_platform.leaderboards.views import result
from snellen_platform.submissions import actions, admission
from snellen_platform.submissions.visibility import statuses, twins, visible_submissions

PAGE_ROWS = 50


class SubmitForm(forms.Form):
    file = forms.FileField()
    name = forms.CharField(
        max_length=100, required=False, help_text="Shown on the leaderboard. The file's, if empty."
    )


@login_required
def submit(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    round = viewer.round(task, phase)
    form = SubmitForm(request.POST, request.FILES) if request.method == "POST" else SubmitForm()
    if form.is_valid():
        file, name = form.cleaned_data["file"], form.cleaned_data["name"]
        path = Path(file.temporary_file_path())
        try:
            return redirect(admission.admit(viewer, round, path, file_name=file.name, name=name))
        except admission.Repeated as repeated:
            messages.info(request, str(repeated))
            return redirect(repeated.earlier)
        except InputError as error:
            form.add_error("file", str(error))
    context = {
        "viewer": viewer,
        "round": round,
        "form": form,
        "closed": admission.why_closed(viewer, round),
        "quota": viewer.team and admission.quota(viewer.team, round),
        "extra_tries": viewer.team and admission.unspent_tries(viewer.team, round).count(),
        "limit": settings.SNELLEN_UPLOAD_BYTES,
    }
    return render(request, "submissions/submit.html", context)


@login_required
def submissions(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    page = Paginator(visible_submissions(viewer), PAGE_ROWS).get_page(request.GET.get("page"))
    rows = [(submission, viewer.sees_scores(submission.round)) for submission in page]
    live = any(submission.run and submission.run.active for submission in page)
    context = {"viewer": viewer, "page": page, "rows": rows, "live": live}
    return render(request, "submissions/submissions.html", context)


@login_required
def submission(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    submission = get_object_or_404(visible_submissions(viewer), pk=pk)
    runs = statuses(viewer, submission)
    newest = {status.round.pk: status for status in reversed(runs) if status.entry}
    context = {
        "viewer": viewer,
        "submission": submission,
        "runs": [
            (status, status.entry and status in newest.values() and result(viewer, status.entry))
            for status in runs
        ],
        "live": any(status.active for status in runs),
        "actions": actions.offered(viewer, submission),
        "twins": twins(viewer, submission),
    }
    return render(request, "submissions/submission.html", context)


@login_required
@require_POST
def act(request: HttpRequest, slug: str, pk: int, action: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    submission = get_object_or_404(visible_submissions(viewer), pk=pk)
    if action not in actions.ACTIONS:
        raise Http404
    try:
        actions.act(viewer, submission, action)
    except InputError as error:
        messages.error(request, str(error))
    return redirect(submission)
