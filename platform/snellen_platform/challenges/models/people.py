from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower

from snellen_platform.challenges.models.challenge import Challenge


class Team(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting", "Waiting for approval"
        APPROVED = "approved"
        DISQUALIFIED = "disqualified"

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="teams")
    name = models.CharField(max_length=80)
    state = models.CharField(max_length=12, choices=State)
    # Why it was disqualified.
    reason = models.TextField(blank=True)
    # When a worker last took one of its runs. The longest-waiting team goes first.
    served_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint("challenge", Lower("name"), name="team_name")]

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    """A person has one role in a challenge, so no one is in two teams, or competes and reads."""

    class Role(models.TextChoices):
        ORGANISER = "organiser"
        MEMBER = "member", "Team member"
        READER = "reader"

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="memberships")
    # The `terms_digest` of the terms that were last accepted.
    accepted_terms = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["challenge", "user"], name="one_role"),
            models.CheckConstraint(
                condition=Q(role="member", team__isnull=False)
                | (~Q(role="member") & Q(team__isnull=True)),
                name="only_members_have_teams",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.user} ({self.role})"
