"""One kind of link for team members, founders, organisers and readers."""

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.http import Http404
from django.shortcuts import get_object_or_404

from snellen_evaluator.errors import InputError, printable
from snellen_platform.accounts.models import User
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Membership, Team
from snellen_platform.teams.joining import found_team, take_role
from snellen_platform.teams.models import Invitation, InvitationQuerySet
from snellen_platform.work import chores

Role = Membership.Role
OPEN_PER_TEAM = 50


@transaction.atomic
def invite(
    viewer: Viewer,
    *,
    role: str,
    team: Team | None = None,
    note: str = "",
    email: str = "",
    reusable: bool = False,
) -> Invitation:
    """A member invites to their own team, and an organiser to anything.

    An organiser's invitation is also mailed to `email`, if the site sends mail.
    """
    assert viewer.user
    if team is None or team != viewer.team:
        viewer.require_organiser()
    if team and (team.challenge != viewer.challenge or role != Role.MEMBER):
        raise Http404
    if reusable and role == Role.ORGANISER:
        raise InputError("An organiser sees the hidden labels, so each needs a link of their own.")
    if team and team.invitations.open().count() >= OPEN_PER_TEAM:
        raise InputError(f"A team has at most {OPEN_PER_TEAM} open invitations. Revoke one.")
    invitation = viewer.challenge.invitations.create(
        role=role,
        team=team,
        note=printable(note or email)[:200],
        reusable=reusable,
        created_by=viewer.user,
    )
    if viewer.is_organiser:
        viewer.record(f"Invited {invitation.note or 'someone'} to {invitation}.")
        if email and settings.SNELLEN_SENDS_MAIL:
            chores.start("Sending mail", send, owner=None, pk=invitation.pk, address=email)
    return invitation


def send(pk: int, address: str) -> None:
    if invitation := Invitation.objects.open().filter(pk=pk).first():
        link = settings.SNELLEN_URL + invitation.get_absolute_url()
        body = f"{invitation.created_by} invites you to {invitation}: {link}\n"
        send_mail(printable(f"An invitation to {invitation.challenge}"), body, None, [address])


def open_invitations(viewer: Viewer) -> InvitationQuerySet:
    """Those that the viewer may pass on, and revoke."""
    invitations = Invitation.objects.open().filter(challenge=viewer.challenge)
    if viewer.is_organiser:
        return invitations
    return invitations.filter(team=viewer.team) if viewer.team else invitations.none()


@transaction.atomic
def revoke(viewer: Viewer, invitation: Invitation) -> None:
    revoked = open_invitations(viewer).filter(pk=invitation.pk).update(revoked=True)
    if revoked and viewer.is_organiser:
        viewer.record(f"Revoked the invitation of {invitation.note or 'someone'} to {invitation}.")


@transaction.atomic
def accept(user: User, token: str, *, accepts_terms: bool, team_name: str = "") -> Membership:
    invitation = get_object_or_404(Invitation.objects.open().select_for_update(), token=token)
    viewer = Viewer(invitation.challenge, user)
    if invitation.role == Role.MEMBER and invitation.team is None:
        # A link that went to one person is the approval. One that goes round is not.
        found_team(viewer, team_name, accepts_terms=accepts_terms, approved=not invitation.reusable)
    else:
        take_role(viewer, invitation.role, invitation.team, accepts_terms=accepts_terms)
    if not invitation.reusable:
        invitation.accepted_by = user
        invitation.save(update_fields=["accepted_by"])
    if invitation.role == Role.ORGANISER:
        viewer.record(f"Became an organiser, invited by {invitation.created_by}.")
    return invitation.challenge.memberships.get(user=user)
