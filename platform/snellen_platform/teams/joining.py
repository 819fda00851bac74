"""Taking a role in a challenge, and giving it up."""

from django.db import IntegrityError, transaction
from django.http import Http404

from snellen_evaluator.errors import InputError, one_line
from snellen_platform.accounts.models import User
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Challenge, Membership, Team

Role = Membership.Role
NAME_LENGTH = 80


def why_not_join(challenge: Challenge, user: User, role: str, team: Team | None = None) -> str:
    """`team` is None for one that is yet to be founded."""
    if user.is_superuser:
        return "An administrator already organises every challenge. Use another account."
    if challenge.memberships.filter(user=user).exists():
        return "You already have a part in this challenge, and a person has only one."
    if role == Role.ORGANISER:
        return ""
    for past in challenge.departures.filter(user=user):
        if past.role == Role.ORGANISER:
            return "You organised this challenge, so you can neither compete nor read in it."
        if past.role != role:
            return "No one both competes and reads in a challenge, even at different times."
        if past.bound_to and past.bound_to != team:
            return (
                f"You competed with {past.bound_to}, and another team would give you a second "
                "quota. Rejoin that team by its invitation, or ask an organiser to release you."
            )
    if team and team.state == Team.State.DISQUALIFIED:
        return f"{team} is disqualified, and takes no new members."
    return ""


@transaction.atomic
def take_role(
    viewer: Viewer, role: str, team: Team | None = None, *, accepts_terms: bool
) -> Membership:
    """The caller has checked that the viewer may ask for this role."""
    challenge, user = viewer.challenge, viewer.user
    assert user
    _lock(user)
    if refusal := why_not_join(challenge, user, role, team):
        raise InputError(refusal)
    if challenge.terms_digest and not accepts_terms:
        raise InputError("Accept the terms to join.")
    return challenge.memberships.create(
        user=user, role=role, team=team, accepted_terms=challenge.terms_digest
    )


@transaction.atomic
def found_team(viewer: Viewer, name: str, *, accepts_terms: bool, approved: bool = False) -> Team:
    waits = viewer.challenge.approve_teams and not approved
    state = Team.State.WAITING if waits else Team.State.APPROVED
    team = _named(Team(challenge=viewer.challenge, state=state), name)
    take_role(viewer, Role.MEMBER, team, accepts_terms=accepts_terms)
    return team


def rename_team(viewer: Viewer, team: Team, name: str) -> None:
    if viewer.team != team:
        viewer.require_organiser()
    with transaction.atomic():
        current = Team.objects.select_for_update().get(pk=team.pk)
        # A published table must not change under its readers.
        frozen = viewer.rounds().filter(frozen_at__isnull=False).exists()
        if frozen and not viewer.is_organiser:
            raise InputError("Final entries are fixed, so only an organiser can rename a team.")
        old = current.name
        if _named(current, name).name != old:
            viewer.record(f"Renamed the team {old} to {current}.")


def _named(team: Team, name: str) -> Team:
    team.name = one_line(name)
    if not 0 < len(team.name) <= NAME_LENGTH:
        raise InputError(f"Give the team a name of up to {NAME_LENGTH} characters.")
    try:
        team.save()
    except IntegrityError:
        raise InputError(f"There is already a team called {team}. Choose another name.") from None
    return team


def accept_terms(viewer: Viewer) -> None:
    mine = viewer.challenge.memberships.filter(user=viewer.user)
    mine.update(accepted_terms=viewer.challenge.terms_digest)


def leave(viewer: Viewer) -> None:
    if not (membership := viewer.challenge.memberships.filter(user=viewer.user).first()):
        raise InputError("You have no part in this challenge to leave.")
    remove(viewer, membership)


@transaction.atomic
def remove(viewer: Viewer, membership: Membership) -> None:
    """Anyone may go. An organiser may also send another away."""
    challenge, user, team = viewer.challenge, membership.user, membership.team
    if membership.challenge != challenge or not (viewer.is_organiser or viewer.user == user):
        raise Http404
    _lock(user)
    if team:
        team = Team.objects.select_for_update().get(pk=team.pk)
    if not challenge.memberships.filter(pk=membership.pk).delete()[0]:
        return
    spent = bool(team and (team.state == Team.State.DISQUALIFIED or team.submissions.exists()))
    challenge.departures.create(user=user, role=membership.role, bound_to=team if spent else None)
    # Or a link that they made, or their team's that they know, would let them straight back in.
    challenge.invitations.filter(created_by=user).update(revoked=True)
    if team and viewer.user != user:
        team.invitations.update(revoked=True)
    if viewer.is_organiser:
        viewer.record(f"Removed {membership}{f' from {team}' if team else ''}.")
    if team and not spent and not team.memberships.exists():
        team.delete()


def _lock(user: User) -> None:
    """Or leaving in one tab and joining in another would slip past the departure."""
    User.objects.select_for_update().get(pk=user.pk)
