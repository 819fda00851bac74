import secrets

from django.db import models

from snellen_evaluator.challenge.spec import Access
from snellen_platform.challenges.models.challenge import Task
from snellen_platform.work.blobs import BlobField


def new_secret() -> str:
    return secrets.token_hex(16)


class ImageSet(models.Model):
    """Never changes. Frames and predictions key on it, so a corrected label costs no run."""

    # A zip of the files as they came. Equal images give an equal zip, so this is the content hash.
    archive = BlobField(unique=True)
    # JSON: each image's file name, size, fingerprint and sketch.
    index = BlobField()
    count = models.PositiveIntegerField()
    # Shuffles and renames the images that a model sees.
    secret = models.CharField(max_length=32, default=new_secret)

    def __str__(self) -> str:
        return self.archive[:12]


class Dataset(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="datasets")
    slug = models.SlugField()
    access = models.CharField(max_length=10, choices=[(a.value, a.value) for a in Access])
    allow_lookalikes = models.BooleanField(default=False)
    # The version in force. None until the data has been uploaded.
    truth = models.OneToOneField("TruthVersion", models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["task", "slug"], name="dataset_slug")]

    def __str__(self) -> str:
        return f"{self.task.slug}/{self.slug}"

    @property
    def hidden(self) -> bool:
        return self.access == Access.HIDDEN


class TruthVersion(models.Model):
    """Never changes. A correction is the next version."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    images = models.ForeignKey(ImageSet, models.PROTECT)
    # JSON: the cases and their other columns.
    cases = BlobField()
    # The right answers, as a prediction file.
    answers = BlobField()
    # The content hash, over images, cases and answers.
    digest = models.CharField(max_length=64)
    count = models.PositiveIntegerField()
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "number"], name="truth_number")]

    def __str__(self) -> str:
        return f"version {self.number} ({self.digest[:12]})"

    @property
    def contents(self) -> str:
        """An image is several cases where it is asked about several lesions."""
        cases = f"{self.count:,} cases"
        return f"{self.images.count:,} images, {cases}" if self.count > self.images.count else cases
