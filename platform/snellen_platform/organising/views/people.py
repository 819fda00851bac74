from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, Count, When
from django.db.models.functions import Lower
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from snellen_platform.challenges.access import Viewer, organiser_of
from snellen_platform.challenges.forms import errors_as_messages, errors_on
from snellen_platform.challenges.models import Membership, Team
from snellen_platform.organising import entrants
from snellen_platform.submissions.admission import quota, unspent_tries
from snellen_platform.teams import invitations, joining, recovery

Role = Membership.Role


class InvitationForm(forms.Form):
    role = forms.ChoiceField(
        label="Invite someone to",
        widget=forms.RadioSelect,
        initial=Role.MEMBER,
        choices={
            Role.MEMBER: "Found a team",
            Role.READER: "Read images",
            Role.ORGANISER: "Organise, which shows them the hidden labels",
        },
    )
    note = forms.CharField(label="Whom it is for", required=False, max_length=200)
    email = forms.EmailField(label="Also mail it to", required=False)
    reusable = forms.BooleanField(label="Let many people use this one link", required=False)


def teams(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    waiting_first = Case(When(state=Team.State.WAITING, then=0), default=1)
    listed = (
        viewer.challenge.teams.annotate(submitted=Count("submissions"))
        .order_by(waiting_first, Lower("name"))
        .prefetch_related("memberships__user")
    )
    page = Paginator(listed, 200).get_page(request.GET.get("page"))
    return render(request, "organising/teams.html", {"viewer": viewer, "page": page})


def team(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    shown = get_object_or_404(viewer.challenge.teams, pk=pk)
    quotas = [
        (round, quota(shown, round), unspent_tries(shown, round).count())
        for round in viewer.rounds()
        if not (round.phase.follows_id or round.phase.has_closed)
    ]
    context = {
        "viewer": viewer,
        "team": shown,
        "quotas": quotas,
        "members": shown.memberships.select_related("user").order_by("pk"),
        "departures": viewer.challenge.departures.filter(bound_to=shown).exclude(
            user__memberships__team=shown
        ),
        "invitations": invitations.open_invitations(viewer).filter(team=shown),
    }
    return render(request, "organising/team.html", context)


@require_POST
def act(request: HttpRequest, slug: str, pk: int, action: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    team = get_object_or_404(viewer.challenge.teams, pk=pk)
    with errors_as_messages(request):
        _act(viewer, team, action, request.POST.get("value", "").replace("\0", ""))
    if action in ("approve", "decline"):
        return redirect("organise-teams", slug)
    return redirect("organise-team", slug, pk)


def _act(viewer: Viewer, team: Team, action: str, value: str) -> None:
    match action:
        case "approve":
            entrants.approve(viewer, team)
        case "decline":
            entrants.decline(viewer, team)
        case "disqualify":
            entrants.disqualify(viewer, team, value)
        case "reinstate":
            entrants.reinstate(viewer, team)
        case "grant":
            task, _, phase = value.partition("/")
            entrants.grant_try(viewer, team, viewer.round(task, phase))
        case "rename":
            joining.rename_team(viewer, team, value)
        case "invite":
            invitations.invite(viewer, role=Role.MEMBER, team=team, note=value)
        case "release":
            bound = viewer.challenge.departures.filter(bound_to=team, user__username=value)
            if departure := bound.first():
                entrants.release(viewer, departure)
        case _:
            raise Http404


@never_cache
def people(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    form = InvitationForm(request.POST or None)
    if not settings.SNELLEN_SENDS_MAIL:
        del form.fields["email"]
    if form.is_valid():
        with errors_on(form):
            invitations.invite(viewer, **form.cleaned_data)
            return redirect("organise-people", slug)
    staff = viewer.challenge.memberships.filter(team=None).select_related("user")
    context = {
        "viewer": viewer,
        "form": form,
        "members": staff.order_by("role", "pk"),
        "invitations": invitations.open_invitations(viewer).filter(team=None),
    }
    return render(request, "organising/people.html", context)


@require_POST
def remove(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    membership = get_object_or_404(viewer.challenge.memberships, pk=pk)
    joining.remove(viewer, membership)
    messages.info(request, f"{membership.user} no longer has a part in {viewer.challenge}.")
    if membership.user == viewer.user:
        return redirect("home")
    return redirect("organise-teams" if membership.team_id else "organise-people", slug)


@never_cache
@require_POST
def reset(request: HttpRequest, slug: str) -> HttpResponse:
    viewer, username = organiser_of(request.user, slug), request.POST.get("username", "")
    with errors_as_messages(request):
        path = recovery.reset_link(viewer, username)
        context = {"viewer": viewer, "username": username, "path": path}
        return render(request, "organising/reset.html", context)
    return redirect("organise-people", slug)
