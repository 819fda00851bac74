from django.db import models
from django.urls import reverse

from snellen_platform.challenges.models import Round
from snellen_platform.work.blobs import BlobField


class Report(models.Model):
    """The last one that was made of a round."""

    stays_here = True

    round = models.OneToOneField(Round, models.CASCADE, related_name="report")
    page = BlobField()
    archive = BlobField()
    size = models.PositiveBigIntegerField()
    photos = models.BooleanField()
    # A hash of all that it was made from.
    source = models.CharField(max_length=64)
    made_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"{'-'.join(self.round.slugs)}-report"

    def get_absolute_url(self) -> str:
        return reverse("report", args=self.round.slugs)
