"""Links that set a new password, for a site with no mail or an account with no address.

Whoever holds such a link holds the account, so no one may make one that leads to more than
they have already.
"""

from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.urls import reverse

from snellen_evaluator.errors import InputError, printable
from snellen_platform.accounts.models import User
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Membership

# In place of a maker's id, for a link made at the server's terminal.
TERMINAL = 0


def may_reset(maker: User, user: User) -> bool:
    if user.is_superuser or not (maker.is_active and user.is_active):
        return False
    if maker.is_superuser:
        return True
    organised = maker.memberships.filter(role=Membership.Role.ORGANISER).values("challenge")
    # Not a fellow organiser's either, or the audit trail could be written in their name.
    under = user.memberships.filter(challenge__in=organised).exclude(role=Membership.Role.ORGANISER)
    return 0 < under.count() == user.memberships.count()


def reset_link(viewer: Viewer, username: str) -> str:
    viewer.require_organiser()
    assert viewer.user
    people = User.objects.filter(username__iexact=printable(username).strip())
    if not viewer.user.is_superuser:
        people = people.filter(memberships__challenge=viewer.challenge)
    if (user := people.first()) is None:
        raise InputError(f"No one here has the username {printable(username)}.")
    if user.is_superuser:
        raise InputError("An administrator's link is made on the server: snellen reset-password.")
    if not may_reset(viewer.user, user):
        raise InputError(
            f"{user} organises, or has a part in a challenge that you do not organise. "
            "An administrator can make the link."
        )
    viewer.record(f"Made a link that sets the password of {user}.")
    return link(user, viewer.user.pk)


def link(user: User, maker: int) -> str:
    """Good for three days, until the account is next signed in to."""
    return reverse("recover", args=[user.pk, maker, _tokens(maker).make_token(user)])


def opened_by(pk: int, maker: int, token: str) -> User | None:
    user = User.objects.filter(pk=pk, is_active=True).first()
    if user is None or not _tokens(maker).check_token(user, token):
        return None
    # Either one's roles may have changed since the link was made.
    made_by = User.objects.filter(pk=maker).first()
    return user if maker == TERMINAL or (made_by and may_reset(made_by, user)) else None


def _tokens(maker: int) -> PasswordResetTokenGenerator:
    tokens = PasswordResetTokenGenerator()
    tokens.key_salt = f"a link made by {maker}"
    return tokens
