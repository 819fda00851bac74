from django.conf import settings
from django.db import models
from django.db.models import Case, F, Q, When
from django.urls import reverse

from snellen_evaluator.sandbox.forms import Form
from snellen_evaluator.sandbox.reasons import Reason
from snellen_platform.challenges.models import Round, Team, TruthVersion
from snellen_platform.leaderboards.models import Entry
from snellen_platform.work.blobs import BlobField
from snellen_platform.work.models import Leased


class Submission(models.Model):
    """One upload. It has a run for each time that it is evaluated."""

    class Charge(models.TextChoices):
        """Which of the team's quotas it counts against."""

        TRY = "try"
        FAILURE = "failure"
        FREE = "free"

    round = models.ForeignKey(Round, models.CASCADE, related_name="submissions")
    # None for an organiser's own.
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="submissions")
    uploader = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    name = models.CharField(max_length=100)
    form = models.CharField(max_length=12, choices=[(form.value, form.text) for form in Form])
    file = BlobField(db_index=True)
    file_name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    charge = models.CharField(max_length=10, choices=Charge, default=Charge.TRY)
    is_baseline = models.BooleanField(default=False)
    # The team's choice for the test phase.
    is_final = models.BooleanField(default=False)
    withdrawn = models.BooleanField(default=False)
    # The newest run in its own round, whose state is the submission's.
    run = models.OneToOneField("Run", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["round", "team"], condition=Q(is_final=True), name="one_final"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.round.task.challenge.slug, self.pk])

    @property
    def runnable(self) -> bool:
        return self.form != Form.PREDICTIONS


class ExtraTry(models.Model):
    """An organiser's gift. The submission that spends it counts against no quota."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="+")
    team = models.ForeignKey(Team, models.CASCADE, related_name="extra_tries")
    submission = models.OneToOneField(
        Submission, models.SET_NULL, null=True, related_name="extra_try"
    )

    def __str__(self) -> str:
        return f"an extra try for {self.team}"


class Run(Leased):
    """A submission on one dataset. Its own lease is for scoring; its parts' are for containers."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        SCORING = "scoring"
        FINISHED = "finished"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Purpose(models.TextChoices):
        ENTRY = "entry"
        RERUN = "rerun", "Re-run"
        FINAL = "final"
        # On a set that an ensemble needs it for. Only organisers see this.
        MEMBER = "member", "Ensemble member"
        # On public sample cases after a hidden run failed, so that the team gets a log.
        REHEARSAL = "rehearsal", "Public sample"

    ACTIVE = (State.WAITING, State.RUNNING, State.SCORING)

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="runs")
    round = models.ForeignKey(Round, models.CASCADE, related_name="runs")
    # Whose cases are asked. Scoring uses the version in force by then.
    truth = models.ForeignKey(TruthVersion, models.CASCADE, related_name="+")
    purpose = models.CharField(max_length=10, choices=Purpose, default=Purpose.ENTRY)
    state = models.CharField(max_length=10, choices=State, db_index=True)
    reason = models.CharField(
        max_length=20, blank=True, choices=[(r.value, r.value) for r in Reason]
    )
    detail = models.TextField(blank=True)
    # The model met hidden images, so its logs and the detail are for organisers alone.
    tainted = models.BooleanField(default=False)
    entry = models.OneToOneField(Entry, models.SET_NULL, null=True, related_name="run")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["submission", "round"], condition=Q(purpose="final"), name="one_final_run"
            ),
            models.CheckConstraint(
                condition=~Q(state="failed", reason=""), name="failures_have_reasons"
            ),
        ]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def active(self) -> bool:
        return self.state in self.ACTIVE


class PartQuerySet(models.QuerySet["Part"]):
    def in_turn(self) -> "PartQuerySet":
        """Pending parts in the order of service: teams take turns, however much each has queued."""
        served = Case(
            When(run__submission__team=None, then=F("run__created_at")),
            default=F("run__submission__team__served_at"),
        )
        return self.filter(pending=True).order_by(served.asc(nulls_first=True), "pk")


class Part(Leased):
    """A stretch of a run's cases, in their secret order, for one container."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="parts")
    start = models.PositiveIntegerField()
    stop = models.PositiveIntegerField()
    # False once it is answered, or its run has ended.
    pending = models.BooleanField(default=True, db_index=True)
    # The task's `gpu`, here so that a worker can pick by it.
    gpu = models.CharField(max_length=10)
    done = models.PositiveIntegerField(default=0)
    answers = BlobField(blank=True)
    seconds = models.FloatField(default=0)
    # How much of that went on loading the model.
    startup = models.FloatField(default=0)
    log = models.TextField(blank=True)
    runtime = models.CharField(max_length=300, blank=True)
    hardware = models.CharField(max_length=200, blank=True)

    objects = PartQuerySet.as_manager()

    class Meta:
        ordering = ["start"]

    def __str__(self) -> str:
        return f"run {self.run_id}, cases {self.start} to {self.stop}"


class Event(models.Model):
    """A run's change of state."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="events")
    state = models.CharField(max_length=10, choices=Run.State)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.state
