"""The way in: the submit page, and the steps that it shares with the API."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from snellen_evaluator.errors import InputError
from snellen_platform.challenges.access import Viewer, viewer_of
from snellen_platform.challenges.models import Round
from snellen_platform.submissions import admission
from snellen_platform.submissions.models import Submission
from snellen_platform.uploads import tus
from snellen_platform.uploads.fields import UploadField
from snellen_platform.uploads.received import Received
from snellen_platform.uploads.refusals import Refusal


class SubmitForm(forms.Form):
    file = UploadField()
    name = forms.CharField(
        max_length=100, required=False, help_text="Shown on the leaderboard. The file's, if empty."
    )


def require_turn(viewer: Viewer, round: Round) -> None:
    """What admission can tell before a byte is sent."""
    if closed := admission.why_closed(viewer, round):
        raise Refusal(403, "closed", closed)
    try:
        admission.require_quota(viewer, round)
    except InputError as error:
        raise Refusal(403, "quota_spent", str(error)) from None


def hand_in(viewer: Viewer, round: Round, file: Received, *, name: str) -> Submission:
    """Raises `admission.Repeated` or a Refusal."""
    try:
        with file.taken() as path:
            return admission.admit(viewer, round, path, file_name=file.name, name=name)
    except admission.Repeated:
        file.discard()
        raise
    except Refusal:
        raise
    except InputError as error:
        # If the file is not at fault, it is kept for the team's next turn.
        require_turn(viewer, round)
        file.discard()
        raise Refusal(422, "bad_file", str(error)) from None


@login_required
def submit(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    round = viewer.round(task, phase)
    form = SubmitForm(request.POST, request.FILES) if request.method == "POST" else SubmitForm()
    form.fields["file"].widget.endpoint = reverse("submit-uploads", args=[slug, task, phase])
    if form.is_valid():
        file, name = form.cleaned_data["file"], form.cleaned_data["name"]
        try:
            return redirect(hand_in(viewer, round, file, name=name))
        except admission.Repeated as repeated:
            messages.info(request, str(repeated))
            return redirect(repeated.earlier)
        except Refusal as refusal:
            form.add_error("file", str(refusal))
    context = {
        "viewer": viewer,
        "round": round,
        "form": form,
        "closed": admission.why_closed(viewer, round),
        "quota": viewer.team and admission.quota(viewer.team, round),
        "extra_tries": viewer.team and admission.unspent_tries(viewer.team, round).count(),
    }
    return render(request, "submissions/submit.html", context)


def uploads(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    round = viewer.round(task, phase)
    if viewer.user is None:
        raise Http404
    return tus.create(request, viewer.user, allow=lambda: require_turn(viewer, round))
