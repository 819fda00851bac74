from django import forms
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from snellen_platform.api import errors, scores
from snellen_platform.api.tokens import bearer, issue, unknown_caller, user_of
from snellen_platform.challenges.access import viewer_of
from snellen_platform.challenges.forms import errors_on
from snellen_platform.uploads.refusals import Refusal


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Where it will be used, such as “cluster”.")


@login_required
@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    user, secret = user_of(request), ""
    form = TokenForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            _, secret = issue(user, form.cleaned_data["name"])
            form = TokenForm()
    context = {"form": form, "secret": secret, "tokens": user.tokens.all()}
    return render(request, "api/tokens.html", context)


@login_required
@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(user_of(request).tokens, pk=pk).delete()
    return redirect("tokens")


@require_safe
@never_cache
def download(request: HttpRequest, slug: str, task: str, phase: str, format: str) -> HttpResponse:
    """For a browser's session, or a token."""
    try:
        if request.headers.get("Authorization", "").startswith("Bearer") and not bearer(request):
            raise unknown_caller()
        viewer = viewer_of(request.user, slug)
        return scores.download(viewer, viewer.round(task, phase), format)
    except Refusal as refusal:
        return errors.error_response(request, refusal)


def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html")


@csrf_exempt
def unknown(request: HttpRequest, rest: str) -> HttpResponse:
    return errors.error_response(request, Http404())
