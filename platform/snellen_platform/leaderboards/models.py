from django.db import models
from django.urls import reverse

from snellen_platform.challenges.models import Round, Team, TruthVersion
from snellen_platform.work.blobs import BlobField


class Entry(models.Model):
    """Predictions for a round, whoever or whatever made them."""

    class Kind(models.TextChoices):
        MODEL = "model"
        BASELINE = "baseline"
        ENSEMBLE = "ensemble"
        READER = "reader"

    round = models.ForeignKey(Round, models.CASCADE, related_name="entries")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.MODEL)
    name = models.CharField(max_length=200)
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="entries")
    # A caveat that goes wherever the name does, such as "simulated".
    caveat = models.CharField(max_length=50, blank=True)
    # Whether it may appear on the leaderboard, where a team has only its best.
    listed = models.BooleanField(default=True)
    # A prediction file that answers the cases of `answered`.
    predictions = BlobField()
    answered = models.ForeignKey(TruthVersion, models.CASCADE, related_name="+")
    # Rounded to two figures, since a model can signal through its speed.
    seconds_per_image = models.FloatField(null=True)
    hardware = models.CharField(max_length=200, blank=True)
    # Against the truth in force. None only inside the transaction that adds the entry.
    score = models.OneToOneField("Score", models.SET_NULL, null=True, related_name="+")
    submitted_at = models.DateTimeField()

    def __str__(self) -> str:
        name = f"{self.team}: {self.name}" if self.team else self.name
        return f"{name} ({self.caveat})" if self.caveat else name

    def get_absolute_url(self) -> str:
        return reverse("entry", args=[self.round.task.challenge.slug, self.pk])


class Score(models.Model):
    """Never changes. An entry has one for each truth and rules that it was scored by."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="scores")
    truth = models.ForeignKey(TruthVersion, models.CASCADE, related_name="+")
    rules_digest = models.CharField(max_length=64)
    seed = models.PositiveIntegerField()
    resamples = models.PositiveIntegerField()
    unit = models.CharField(max_length=10)
    # The ranking score. None where it is undefined.
    value = models.FloatField(null=True)
    # By metric key: value, low and high.
    metrics = models.JSONField()
    notes = models.JSONField()
    # The ranking score in each resample, as little-endian doubles.
    draws = models.BinaryField()
    # The per-case statistics, as NumPy's npz.
    stats = BlobField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"score {self.pk}"


class Standing(models.Model):
    """A leaderboard's row. The rows of a round are written again whenever one would change."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="standings")
    position = models.PositiveIntegerField()
    entry = models.OneToOneField(Entry, models.CASCADE, related_name="standing")
    # Only teams' models have these.
    rank = models.PositiveIntegerField(null=True)
    rank_low = models.PositiveIntegerField(null=True)
    rank_high = models.PositiveIntegerField(null=True)
    first = models.FloatField(null=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["round", "position"], name="one_position")]

    def __str__(self) -> str:
        return f"row {self.position}"
