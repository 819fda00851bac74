from datetime import datetime
from typing import Annotated, Any, Literal

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from snellen_evaluator.errors import InputError
from snellen_platform.api.routes.challenges import Challenge, Team, describe_challenge
from snellen_platform.api.shapes import CHALLENGE, Input, Output, Page, PageNumber, Slug, paged
from snellen_platform.api.tokens import user_of
from snellen_platform.challenges import models
from snellen_platform.challenges.access import Viewer, organiser_of, viewer_of
from snellen_platform.organising import entrants
from snellen_platform.teams import invitations, joining
from snellen_platform.teams import models as teams

router = Router(tags=["People"])
TEAM = CHALLENGE + "/teams/{int:id}"
Name = Annotated[str, Field(max_length=joining.NAME_LENGTH)]


class Naming(Input):
    name: Name


class Founding(Naming):
    accepts_terms: bool = False


class Disqualification(Input):
    reason: str = Field(max_length=2000, description="The team sees it.")


class ExtraTry(Input):
    task: Slug
    phase: Slug


class Member(Output):
    id: int
    username: str
    role: str
    team_id: int | None


class Inviting(Input):
    role: Literal["member", "reader", "organiser"] = "member"
    team: int | None = Field(None, description="By default your own. From an organiser: a new one.")
    note: str = Field("", max_length=200, description="Whom it is for.")
    email: str = Field("", max_length=254, description="An organiser's is mailed there.")
    reusable: bool = False


class Invitation(Output):
    id: int
    url: str = Field(description="The path to pass on.")
    token: str
    role: str
    team_id: int | None
    note: str
    reusable: bool
    expires_at: datetime


class Accepting(Input):
    accepts_terms: bool = False
    team_name: Name = Field("", description="If the invitation is to found a team.")


@router.post(CHALLENGE + "/teams", response={201: Team})
def found_team(request: HttpRequest, slug: str, given: Founding) -> models.Team:
    viewer = viewer_of(request.user, slug)
    return joining.found_team(viewer, given.name, accepts_terms=given.accepts_terms)


@router.post(CHALLENGE + "/terms", response={204: None})
def accept_changed_terms(request: HttpRequest, slug: str) -> None:
    joining.accept_terms(viewer_of(request.user, slug))


@router.post(CHALLENGE + "/leave", response={204: None})
def leave_challenge(request: HttpRequest, slug: str) -> None:
    joining.leave(viewer_of(request.user, slug))


@router.get(CHALLENGE + "/teams", response=Page[Team])
def list_teams(request: HttpRequest, slug: str, page: PageNumber = 1) -> Any:
    """For organisers."""
    listed = organiser_of(request.user, slug).challenge.teams.order_by("pk")
    return paged(listed, page, Team.model_validate)


@router.patch(TEAM, response=Team)
def rename_team(request: HttpRequest, slug: str, id: int, given: Naming) -> models.Team:
    viewer = viewer_of(request.user, slug)
    joining.rename_team(viewer, _team(viewer, id), given.name)
    return _team(viewer, id)


@router.post(TEAM + "/approve", response=Team)
def approve_team(request: HttpRequest, slug: str, id: int) -> models.Team:
    viewer = organiser_of(request.user, slug)
    entrants.approve(viewer, team := _team(viewer, id))
    return team


@router.post(TEAM + "/decline", response={204: None})
def decline_team(request: HttpRequest, slug: str, id: int) -> None:
    viewer = organiser_of(request.user, slug)
    entrants.decline(viewer, _team(viewer, id))


@router.post(TEAM + "/disqualify", response=Team)
def disqualify_team(request: HttpRequest, slug: str, id: int, given: Disqualification) -> Any:
    viewer = organiser_of(request.user, slug)
    entrants.disqualify(viewer, team := _team(viewer, id), given.reason)
    return team


@router.post(TEAM + "/reinstate", response=Team)
def reinstate_team(request: HttpRequest, slug: str, id: int) -> models.Team:
    viewer = organiser_of(request.user, slug)
    entrants.reinstate(viewer, team := _team(viewer, id))
    return team


@router.post(TEAM + "/extra-tries", response={204: None})
def grant_extra_try(request: HttpRequest, slug: str, id: int, given: ExtraTry) -> None:
    viewer = organiser_of(request.user, slug)
    entrants.grant_try(viewer, _team(viewer, id), viewer.round(given.task, given.phase))


@router.get(CHALLENGE + "/members", response=Page[Member])
def list_members(request: HttpRequest, slug: str, page: PageNumber = 1) -> Any:
    """Your team's, or everyone for an organiser."""
    members = _members(viewer_of(request.user, slug)).select_related("user").order_by("pk")
    return paged(members, page, lambda member: vars(member) | {"username": member.user.username})


@router.delete(CHALLENGE + "/members/{int:id}", response={204: None})
def remove_member(request: HttpRequest, slug: str, id: int) -> None:
    viewer = organiser_of(request.user, slug)
    joining.remove(viewer, get_object_or_404(viewer.challenge.memberships, pk=id))


@router.get(CHALLENGE + "/invitations", response=Page[Invitation])
def list_invitations(request: HttpRequest, slug: str, page: PageNumber = 1) -> Any:
    return paged(invitations.open_invitations(viewer_of(request.user, slug)), page, _invitation)


@router.post(CHALLENGE + "/invitations", response={201: Invitation})
def invite(request: HttpRequest, slug: str, given: Inviting) -> Any:
    viewer = viewer_of(request.user, slug)
    team = viewer.team if given.team is None else _team(viewer, given.team)
    try:
        if given.email:
            validate_email(given.email)
    except ValidationError:
        raise InputError("That is not an e-mail address.") from None
    return _invitation(invitations.invite(viewer, team=team, **given.model_dump(exclude={"team"})))


@router.delete(CHALLENGE + "/invitations/{int:id}", response={204: None})
def revoke_invitation(request: HttpRequest, slug: str, id: int) -> None:
    viewer = viewer_of(request.user, slug)
    invitations.revoke(viewer, get_object_or_404(invitations.open_invitations(viewer), pk=id))


@router.post("/invitations/{slug:token}", response=Challenge)
def accept_invitation(request: HttpRequest, token: str, given: Accepting) -> Challenge:
    membership = invitations.accept(user_of(request), token, **given.model_dump())
    return describe_challenge(viewer_of(request.user, membership.challenge.slug))


def _team(viewer: Viewer, id: int) -> models.Team:
    return get_object_or_404(viewer.challenge.teams, pk=id)


def _members(viewer: Viewer) -> QuerySet[models.Membership]:
    if viewer.team:
        return viewer.team.memberships.all()
    viewer.require_organiser()
    return viewer.challenge.memberships.all()


def _invitation(invitation: teams.Invitation) -> dict[str, Any]:
    return vars(invitation) | {"url": invitation.get_absolute_url()}
