from django.db import models
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone

from snellen_evaluator.challenge.spec import Role
from snellen_platform.challenges.models.challenge import Challenge, Task
from snellen_platform.challenges.models.data import Dataset


class Phase(models.Model):
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="phases")
    slug = models.SlugField()
    title = models.CharField(max_length=200)
    role = models.CharField(max_length=12, choices=[(r.value, r.value) for r in Role])
    # A test phase takes no uploads. It runs each team's final entry from this one.
    follows = models.ForeignKey("self", models.CASCADE, null=True, related_name="tests")
    opens = models.DateTimeField(null=True, blank=True)
    closes = models.DateTimeField(null=True, blank=True)
    # Per team and task. A day is the last 24 hours.
    daily_limit = models.PositiveIntegerField(null=True, blank=True)
    total_limit = models.PositiveIntegerField(null=True, blank=True)
    daily_failure_limit = models.PositiveIntegerField(null=True, blank=True)
    # Only organisers see its scores, until one of them publishes.
    embargoed = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["challenge", "slug"], name="phase_slug"),
            models.CheckConstraint(
                condition=Q(closes__gt=F("opens")),
                name="phase_opens_first",
                violation_error_message="A phase must open before it closes.",
            ),
            models.CheckConstraint(
                condition=Q(role="test", follows__isnull=False)
                | (~Q(role="test") & Q(follows__isnull=True)),
                name="only_tests_follow",
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def has_opened(self) -> bool:
        return self.opens is None or self.opens <= timezone.now()

    @property
    def has_closed(self) -> bool:
        return self.closes is not None and self.closes <= timezone.now()

    @property
    def takes_uploads(self) -> bool:
        return self.role != Role.TEST and self.has_opened and not self.has_closed


class Round(models.Model):
    """One task in one phase: what a submission enters, and what a leaderboard ranks."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="rounds")
    phase = models.ForeignKey(Phase, models.CASCADE, related_name="rounds")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="rounds")
    # When a test round's finals were fixed and queued.
    frozen_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["task_id", "phase_id"]
        constraints = [models.UniqueConstraint(fields=["task", "phase"], name="one_round")]

    def __str__(self) -> str:
        return f"{self.task}, {self.phase}"

    def get_absolute_url(self) -> str:
        return reverse("leaderboard", args=self.slugs)

    @property
    def slugs(self) -> tuple[str, str, str]:
        return self.task.challenge.slug, self.task.slug, self.phase.slug
