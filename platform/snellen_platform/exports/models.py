from django.db import models

from snellen_platform.challenges.models import Challenge
from snellen_platform.work.blobs import BlobField


class Export(models.Model):
    """The last one that was made in the browser."""

    stays_here = True

    challenge = models.OneToOneField(Challenge, models.CASCADE, related_name="export")
    file = BlobField()
    size = models.PositiveBigIntegerField()
    made_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"{self.challenge.slug}-{self.made_at:%Y-%m-%d}.zip"
