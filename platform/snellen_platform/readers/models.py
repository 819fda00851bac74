from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse

from snellen_platform.challenges.models import Round
from snellen_platform.challenges.models.data import new_secret
from snellen_platform.leaderboards.models import Entry


class Study(models.Model):
    class Cases(models.TextChoices):
        ALL = "all", "All cases, with the readers who have finished"
        SHARED = "shared", "The cases that every chosen reader has read"

    round = models.OneToOneField(Round, models.CASCADE, related_name="study")
    # Markdown, shown beside every photo.
    instructions = models.TextField(blank=True)
    # Of non-inferiority.
    margin = models.FloatField(null=True, blank=True)
    # Fixes the margin for good: removing a reader does not make their results unseen.
    has_had_reads = models.BooleanField(default=False)
    takes_reads = models.BooleanField(default=True)
    cases = models.CharField(max_length=10, choices=Cases, default=Cases.ALL)
    # Renames and reorders the cases for each reader.
    secret = models.CharField(max_length=32, default=new_secret)

    def __str__(self) -> str:
        return f"the reader study of {self.round}"

    def get_absolute_url(self) -> str:
        return reverse("study", args=self.round.slugs)


class Reader(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="readers")
    # None where the reads were imported or simulated.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    # What results call them. It starts as a pseudonym.
    name = models.CharField(max_length=80)
    simulated = models.BooleanField(default=False)
    chosen = models.BooleanField(default=True)
    # While they are on the leaderboard, their reads cannot change.
    entry = models.OneToOneField(Entry, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["study", "user"], name="reader_user"),
            models.UniqueConstraint(fields=["study", "name"], name="reader_name"),
        ]

    def __str__(self) -> str:
        return f"{self.name} (simulated)" if self.simulated else self.name


class ReadQuerySet(models.QuerySet["Read"]):
    def answered(self) -> "ReadQuerySet":
        return self.exclude(value=None, mask=None)


class Read(models.Model):
    """One reader's answer to one case. One that was taken back stays, with no value or mask."""

    reader = models.ForeignKey(Reader, models.CASCADE, related_name="reads")
    image = models.TextField()
    lesion = models.CharField(max_length=80, blank=True)
    # Of the photo that was read. If another takes its name, the case is unread again.
    fingerprint = models.CharField(max_length=64)
    value = models.FloatField(null=True)
    # A PNG.
    mask = models.BinaryField(null=True)
    # Orders a case's answers by when they were given, whenever they arrive.
    revision = models.PositiveBigIntegerField()
    # Spent on the case, over all visits. None for a read that was not made here.
    seconds = models.FloatField(null=True)
    saved_at = models.DateTimeField()

    objects = ReadQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["reader", "image", "lesion"], name="one_read"),
            models.CheckConstraint(condition=Q(value=None) | Q(mask=None), name="one_answer"),
        ]

    def __str__(self) -> str:
        return f"{self.image} {self.lesion}".strip()


class Result(models.Model):
    """A study's latest comparison."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="result")
    # A hash of everything that it depends on.
    key = models.CharField(max_length=64)
    # The evaluator's `Panel` as JSON, or else why there is none.
    panel = models.TextField(blank=True)
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.key[:12]
