from django.conf import settings
from django.db import models
from django.urls import reverse

from snellen_platform.challenges.models import Dataset, Round, Team, TruthVersion
from snellen_platform.work.blobs import BlobField


class Delivery(models.Model):
    """Uploaded files, kept until they pass their checks, so that a fault costs no second upload."""

    # Left out of exports.
    stays_here = True

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # None for a whole challenge.
    dataset = models.OneToOneField(Dataset, models.CASCADE, null=True, related_name="delivery")
    # What the organiser said of the files.
    options = models.JSONField(default=dict)
    # Of the last check. None while it runs.
    problems = models.JSONField(null=True)
    # By "task/dataset", the images whose exclusion would settle some of those.
    faulty = models.JSONField(default=dict)

    def __str__(self) -> str:
        return ", ".join(file.name for file in self.files.all())

    def get_absolute_url(self) -> str:
        if self.dataset is None:
            return reverse("create-again", args=[self.pk])
        return dataset_url(self.dataset)


class DeliveredFile(models.Model):
    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="files")
    # What it is to the delivery, such as its images.
    part = models.CharField(max_length=10)
    name = models.CharField(max_length=255)
    blob = BlobField()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["delivery", "part"], name="one_file_a_part")]

    def __str__(self) -> str:
        return self.name


class ChangedCase(models.Model):
    """What a correction did to one case."""

    version = models.ForeignKey(TruthVersion, models.CASCADE, related_name="changed_cases")
    image = models.TextField()
    lesion = models.TextField(blank=True)
    before = models.TextField()
    # Empty for a case that was dropped.
    after = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.image


class Move(models.Model):
    """Where a team stood just before a correction, and just after."""

    version = models.ForeignKey(TruthVersion, models.CASCADE, related_name="moves")
    round = models.ForeignKey(Round, models.CASCADE, related_name="+")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    rank_before = models.PositiveIntegerField(null=True)
    rank_after = models.PositiveIntegerField(null=True)
    score_before = models.FloatField(null=True)
    score_after = models.FloatField(null=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.team}: from {self.rank_before} to {self.rank_after}"

    @property
    def places_gained(self) -> int:
        return self.rank_before - self.rank_after if self.rank_before and self.rank_after else 0


def dataset_url(dataset: Dataset, name: str = "organise-dataset", *rest: object) -> str:
    task = dataset.task
    return reverse(name, args=[task.challenge.slug, task.slug, dataset.slug, *rest])
