from django import forms
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from snellen_evaluator.errors import InputError
from snellen_platform.challenges.access import viewer_of
from snellen_platform.teams.joining import found_team


class JoinForm(forms.Form):
    name = forms.CharField(label="Team name", max_length=80)
    accepts_terms = forms.BooleanField(label="I accept these terms", required=False)


@login_required
def join(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    if viewer.role:
        return redirect(viewer.challenge)
    form = JoinForm(request.POST or None)
    if form.is_valid():
        try:
            found_team(viewer, **form.cleaned_data)
            return redirect(viewer.challenge)
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "teams/join.html", {"viewer": viewer, "form": form})
