import uuid
from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.urls import reverse


def lease_period() -> timedelta:
    return timedelta(seconds=settings.SNELLEN_LEASE_SECONDS)


class Leased(models.Model):
    """Work that one worker holds at a time, for as long as it keeps renewing its lease."""

    lease = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True, db_index=True)
    worker = models.CharField(max_length=200, blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        abstract = True


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> "WorkerQuerySet":
        # Times come from the database, since machines' clocks differ.
        return self.filter(seen_at__gt=Now() - lease_period() / 2)

    def able(self) -> "WorkerQuerySet":
        return self.alive().filter(problem="")


class Worker(models.Model):
    """What a worker last said of itself."""

    name = models.CharField(max_length=200, primary_key=True)
    queue = models.CharField(max_length=20)
    hardware = models.CharField(max_length=200, blank=True)
    # Why it can take no work.
    problem = models.TextField(blank=True)
    busy = models.BooleanField(default=False)
    seen_at = models.DateTimeField(db_default=Now())

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name


class Installation(models.Model):
    """One row. Its id marks our containers on an engine that others may share."""

    uid = models.UUIDField(default=uuid.uuid4)

    def __str__(self) -> str:
        return self.uid.hex


class Chore(Leased):
    """Slow work that is neither a container nor scoring, such as an import or a report."""

    class State(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # The only one who sees it. None for the platform's own.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True)
    title = models.CharField(max_length=300)
    function = models.CharField(max_length=200)
    arguments = models.JSONField()
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    # Progress while it runs, and then the cause of a failure.
    message = models.TextField(blank=True)
    result_url = models.CharField(max_length=500, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("chore", args=[self.pk])
