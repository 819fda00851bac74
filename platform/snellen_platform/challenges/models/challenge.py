import hashlib
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse

from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.sandbox.limits import Limits


class Challenge(models.Model):
    slug = models.SlugField(unique=True)
    title = models.CharField(max_length=200)
    # These three are Markdown.
    description = models.TextField(blank=True)
    credit = models.TextField(blank=True)
    terms = models.TextField(blank=True)
    synthetic = models.BooleanField(default=False)
    private = models.BooleanField(default=False)
    approve_teams = models.BooleanField(default=True)
    # Of the resamples behind every interval.
    seed = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("challenge", args=[self.slug])

    @property
    def terms_digest(self) -> str:
        """Empty where there are no terms. A change of spacing alone asks no one to accept again."""
        words = " ".join(self.terms.split())
        return words and hashlib.sha256(words.encode()).hexdigest()


class Page(models.Model):
    """Rules, data, news: whatever else the organisers write."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="pages")
    slug = models.SlugField()
    title = models.CharField(max_length=60)
    # Markdown.
    text = models.TextField()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["challenge", "slug"], name="page_slug")]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("page", args=[self.challenge.slug, self.slug])


class Task(models.Model):
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="tasks")
    slug = models.SlugField()
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    rules_json = models.JSONField()
    limits_json = models.JSONField()
    patient_fields = models.JSONField(default=list)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["challenge", "slug"], name="task_slug")]

    def __str__(self) -> str:
        return self.title

    @cached_property
    def rules(self) -> Rules[Any]:
        return parse_rules(self.rules_json)

    @cached_property
    def limits(self) -> Limits:
        return Limits.model_validate(self.limits_json)


class Act(models.Model):
    """The audit trail: one row for each thing that an organiser did."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="acts")
    # None for the command line and the platform itself.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.text
