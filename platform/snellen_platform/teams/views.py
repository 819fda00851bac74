from typing import Any

from allauth.account.forms import ResetPasswordKeyForm
from allauth.account.signals import password_reset
from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from snellen_platform.accounts.models import User
from snellen_platform.challenges.access import Viewer, viewer_of
from snellen_platform.challenges.forms import errors_as_messages, errors_on
from snellen_platform.challenges.models import Challenge, Membership, Team
from snellen_platform.teams import invitations, joining, recovery
from snellen_platform.teams.models import Invitation

Role = Membership.Role


class NameForm(forms.Form):
    name = forms.CharField(label="Team name", max_length=joining.NAME_LENGTH)


class JoinForm(NameForm):
    accepts_terms = forms.BooleanField(label="I accept these terms", required=False)

    def __init__(self, request: HttpRequest, *, founding: bool = True) -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        if not founding:
            del self.fields["name"]


@login_required
def join(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    assert viewer.user
    if viewer.role:
        return redirect(viewer.challenge)
    form = JoinForm(request)
    if form.is_valid():
        with errors_on(form):
            joining.found_team(viewer, **form.cleaned_data)
            return redirect(viewer.challenge)
    refusal = joining.why_not_join(viewer.challenge, viewer.user, Role.MEMBER)
    return render(request, "teams/join.html", {"viewer": viewer, "form": form, "refusal": refusal})


@never_cache
def invitation(request: HttpRequest, token: str) -> HttpResponse:
    """Only a POST accepts, since mail scanners follow links."""
    user = request.user if isinstance(request.user, User) else None
    invited = Invitation.objects.open().filter(token=token).first()
    if invited is None:
        # People come back to the link that they were sent.
        if user and (used := Invitation.objects.filter(token=token, accepted_by=user).first()):
            return _onward(used.challenge, used.role)
        return render(request, "teams/spent.html", status=404)
    context: dict[str, Any] = {"invitation": invited}
    if user:
        form = JoinForm(request, founding=invited.role == Role.MEMBER and invited.team is None)
        if form.is_valid():
            with errors_on(form):
                name, accepts = form.cleaned_data.get("name", ""), form["accepts_terms"].value()
                invitations.accept(user, token, accepts_terms=accepts, team_name=name)
                return _onward(invited.challenge, invited.role)
        refusal = joining.why_not_join(invited.challenge, user, invited.role, invited.team)
        context |= {"form": form, "refusal": refusal}
    return render(request, "teams/invitation.html", context)


@never_cache
def recover(request: HttpRequest, pk: int, maker: int, token: str) -> HttpResponse:
    if (user := recovery.opened_by(pk, maker, token)) is None:
        return render(request, "teams/recover.html", status=404)
    form = ResetPasswordKeyForm(request.POST or None, user=user)
    if not form.is_valid():
        return render(request, "teams/recover.html", {"form": form, "owner": user})
    form.save()
    password_reset.send(sender=User, request=request, user=user)
    login(request, user)
    messages.info(request, "Your password is set.")
    return redirect("home")


def _onward(challenge: Challenge, role: str) -> HttpResponse:
    return redirect("reading" if role == Role.READER else "challenge", challenge.slug)


def terms(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    if request.method == "POST" and viewer.role:
        joining.accept_terms(viewer)
        return _onward(viewer.challenge, viewer.role)
    return render(request, "teams/terms.html", {"viewer": viewer})


def _member(request: HttpRequest, slug: str) -> tuple[Viewer, Team]:
    viewer = viewer_of(request.user, slug)
    if viewer.team is None:
        raise Http404
    return viewer, viewer.team


def team(request: HttpRequest, slug: str) -> HttpResponse:
    viewer, own = _member(request, slug)
    form = NameForm(request.POST or None, initial={"name": own.name})
    if form.is_valid():
        with errors_on(form):
            joining.rename_team(viewer, own, form.cleaned_data["name"])
            return redirect("team", slug)
    context = {
        "viewer": viewer,
        "form": form,
        "members": own.memberships.select_related("user").order_by("pk"),
        "invitations": invitations.open_invitations(viewer),
    }
    return render(request, "teams/team.html", context)


@require_POST
def invite(request: HttpRequest, slug: str) -> HttpResponse:
    viewer, own = _member(request, slug)
    with errors_as_messages(request):
        invitations.invite(viewer, role=Role.MEMBER, team=own, note=request.POST.get("note", ""))
    return redirect("team", slug)


@require_POST
def revoke(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    invitations.revoke(viewer, get_object_or_404(invitations.open_invitations(viewer), pk=pk))
    return redirect("organise-people" if viewer.is_organiser else "team", slug)


@require_POST
def leave(request: HttpRequest, slug: str) -> HttpResponse:
    viewer, own = _member(request, slug)
    with errors_as_messages(request):
        joining.leave(viewer)
        messages.info(request, f"You have left {own}.")
    return redirect("home")
