import uuid
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

# After its last byte.
LIFETIME = timedelta(days=1)


def folder() -> Path:
    return Path(settings.SNELLEN_HOME) / "uploads"


class Upload(models.Model):
    """A file that is arriving, or waits to be used. Its length on disk is its offset."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    # The Upload-Metadata header, which tus wants back as it came.
    metadata = models.TextField(blank=True)
    touched_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.name

    @property
    def path(self) -> Path:
        return folder() / self.id.hex

    @property
    def expires(self) -> datetime:
        return self.touched_at + LIFETIME
