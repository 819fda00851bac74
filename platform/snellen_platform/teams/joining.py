from django.db import IntegrityError, transaction

from snellen_evaluator.errors import InputError
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Membership, Team


def found_team(viewer: Viewer, name: str, *, accepts_terms: bool) -> Team:
    challenge = viewer.challenge
    assert viewer.user
    if challenge.terms and not accepts_terms:
        raise InputError("Accept the terms to join.")
    state = Team.State.WAITING if challenge.approve_teams else Team.State.APPROVED
    taken = InputError(f"There is already a team called {name}. Choose another name.")
    has_role = InputError("You already have a part in this challenge.")
    if viewer.role:
        raise has_role
    with transaction.atomic():
        try:
            team = Team.objects.create(challenge=challenge, name=name, state=state)
        except IntegrityError:
            raise taken from None
        try:
            team.memberships.create(
                challenge=challenge, user=viewer.user, role=Membership.Role.MEMBER
            )
        except IntegrityError:
            raise has_role from None
    return team
