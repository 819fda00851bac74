import secrets
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from snellen_platform.challenges.models import Challenge, Membership, Team

LIFETIME = timedelta(days=30)


def new_token() -> str:
    return secrets.token_hex(16)


def new_expiry() -> datetime:
    return timezone.now() + LIFETIME


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def open(self) -> "InvitationQuerySet":
        return self.filter(revoked=False, accepted_by=None, expires_at__gt=timezone.now())


class Invitation(models.Model):
    """A link that gives a role to whoever follows it. A member's with no team founds one."""

    # Left out of exports.
    stays_here = True

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="invitations")
    token = models.CharField(max_length=32, unique=True, default=new_token)
    role = models.CharField(max_length=10, choices=Membership.Role)
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="invitations")
    # Whom it is for, as a reminder to whoever made it.
    note = models.CharField(max_length=200, blank=True)
    reusable = models.BooleanField(default=False)
    revoked = models.BooleanField(default=False)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # Stays None on a reusable one.
    accepted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    expires_at = models.DateTimeField(default=new_expiry)

    objects = InvitationQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.CheckConstraint(
                condition=Q(role="member") | Q(team__isnull=True), name="teams_invite_members"
            )
        ]

    def __str__(self) -> str:
        """What it lets someone do."""
        if self.role == Membership.Role.MEMBER:
            return f"join the team {self.team}" if self.team else "found a team"
        return "organise" if self.role == Membership.Role.ORGANISER else "read images"

    def get_absolute_url(self) -> str:
        return reverse("invitation", args=[self.token])


class Departure(models.Model):
    """A role that someone had. What they saw and spent in it limits what they may be next."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="departures")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    role = models.CharField(max_length=10, choices=Membership.Role)
    # The only team that they may join: it had submitted, or was disqualified, when they left.
    bound_to = models.ForeignKey(Team, models.CASCADE, null=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.user} (former {self.role})"
