import uuid

from django.db import models
from django.db.models.functions import Now

from snellen_platform.work.models import lease_period


class Stamp(models.Model):
    """One row. The stored files that belong to this database carry the same id."""

    uid = models.UUIDField(default=uuid.uuid4)
    collected_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.uid.hex


class ServerQuerySet(models.QuerySet["Server"]):
    def alive(self) -> "ServerQuerySet":
        return self.filter(seen_at__gt=Now() - lease_period() / 2)


class Server(models.Model):
    """What a `snellen serve` last said of itself, for those who join it to compare."""

    name = models.CharField(max_length=200, primary_key=True)
    # A fingerprint of the secret key.
    key = models.CharField(max_length=64)
    # Blank while the broker does not answer.
    broker = models.CharField(max_length=32, blank=True)
    seen_at = models.DateTimeField(db_default=Now())

    objects = ServerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name
