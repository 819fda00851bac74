from django.conf import settings
from django.db import models
from django.urls import reverse

from snellen_platform.challenges.models import Round
from snellen_platform.leaderboards.models import Entry, Score
from snellen_platform.work.models import Chore


class Ensemble(models.Model):
    class Chosen(models.TextChoices):
        TICKED = "ticked", "The entries that I tick"
        TOP = "top", "The top teams"
        FINALS = "finals", "Each team's final entry"
        SEARCH = "search", "Greedy selection"

    entry = models.OneToOneField(Entry, models.CASCADE, related_name="ensemble")
    # As `Recipe.parse` takes it.
    method = models.TextField()
    chosen = models.CharField(max_length=10, choices=Chosen)
    # How the members were chosen, in sentences that name none of them.
    selection = models.TextField()
    # An `Analysis` as JSON. It is out of date unless `analysed` is the entry's score.
    analysis = models.TextField()
    analysed = models.ForeignKey(Score, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.entry.name

    def get_absolute_url(self) -> str:
        return reverse("ensemble", args=[self.entry.round.task.challenge.slug, self.entry_id])


class Member(models.Model):
    ensemble = models.ForeignKey(Ensemble, models.CASCADE, related_name="members")
    # An ensemble has its own predictions, so it outlives its members.
    entry = models.ForeignKey(Entry, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=320)
    weight = models.FloatField(default=1)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class Search(models.Model):
    """A test round's search for the best ensemble, until it has found one."""

    stays_here = True

    round = models.OneToOneField(Round, models.CASCADE, related_name="search")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    # Blank to try every method.
    method = models.CharField(max_length=10, blank=True)
    # Its members are running on the test set, and no worker holds it.
    waiting = models.BooleanField(default=False)
    chore = models.ForeignKey(Chore, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"search {self.pk}"

    @property
    def problem(self) -> str:
        """Why it has stopped, if it has."""
        if self.waiting or (self.chore and self.chore.state == Chore.State.WAITING):
            return ""
        return (self.chore and self.chore.message) or "It was interrupted."
