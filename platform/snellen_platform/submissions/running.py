"""A container worker's job: claim a part, run the model, store its answers."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now

from snellen_evaluator.sandbox.engine import Engine
from snellen_evaluator.sandbox.forms import Form
from snellen_evaluator.sandbox.job import Job, Outcome, questions
from snellen_evaluator.sandbox.reasons import Reason, Refused, RunFailed
from snellen_evaluator.sandbox.run import run_model
from snellen_platform.challenges import versions
from snellen_platform.challenges.models import Team
from snellen_platform.leaderboards.models import Entry
from snellen_platform.submissions import lifecycle
from snellen_platform.submissions.models import Part, Run
from snellen_platform.submissions.sharding import Pace, seconds_as_one
from snellen_platform.work import blobs, leases, machine
from snellen_platform.work.models import Worker
from snellen_platform.work.queues import Queue, wake


def claim(*, has_gpu: bool) -> leases.Lease[Part] | None:
    fits = ["none", "preferred", "required"] if has_gpu else ["none", "preferred"]
    # A model that can have a GPU waits for one, so that teams are timed alike.
    if not has_gpu and Worker.objects.able().filter(queue=Queue.GPU).exists():
        fits.remove("preferred")
    related = ("run__submission", "run__round__task", "run__truth__images")
    return leases.claim(Part.objects.in_turn().filter(gpu__in=fits).select_related(*related))


def do(lease: leases.Lease[Part], engine: Engine) -> None:
    run = lease.row.run
    with transaction.atomic():
        lifecycle.move(run, [Run.State.WAITING], Run.State.RUNNING)
        Team.objects.filter(pk=run.submission.team_id or 0).update(served_at=Now())
    try:
        with (
            _job(lease, engine) as job,
            blobs.local(run.submission.file) as path,
            run_model(job, Form(run.submission.form), path) as outcome,
        ):
            _store(lease, job, outcome)
    except RunFailed as failure:
        with transaction.atomic():
            lifecycle.lock(run)
            lease.finish(pending=False, log=failure.log)
            started = not isinstance(failure, Refused)
            lifecycle.fail(run, failure.reason, failure.detail, model_started=started)


@contextmanager
def _job(lease: leases.Lease[Part], engine: Engine) -> Iterator[Job]:
    part, task, version = lease.row, lease.row.run.round.task, lease.row.run.truth
    scratch: Path = machine.scratch_root() / lease.name
    is_image = part.run.submission.form == Form.IMAGE
    pace = Pace(lease, on_gpu=engine.gives_gpu(part.gpu, to_bundle=not is_image))
    # An image tells no progress, so it can be split only by what an earlier run showed.
    entries = Entry.objects.filter(run__submission=part.run.submission_id)
    if is_image and (earlier := entries.first()) and earlier.seconds_per_image:
        pace.split(0, earlier.seconds_per_image * version.images.count / version.count)
    try:
        with versions.open_photos(version.images) as photos:
            asked = questions(versions.cases_of(version.cases), task.patient_fields, photos)
            yield Job(
                name=lease.name,
                engine=engine,
                cache=machine.cache(),
                scratch=scratch,
                rules=task.rules,
                limits=task.limits.model_copy(update={"gpu": part.gpu}),
                photos=photos,
                questions=asked[part.start : part.stop],
                digest=part.run.submission.file,
                private=[settings.SNELLEN_HOME],
                enough=pace.enough,
                check=lease.check,
            )
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _store(lease: leases.Lease[Part], job: Job, outcome: Outcome) -> None:
    run = lease.row.run
    answers = versions.store_answers(job.rules, outcome.answers, outcome.cases)
    with transaction.atomic():
        lifecycle.lock(run)
        lease.finish(
            pending=False,
            done=len(outcome.cases),
            answers=answers,
            seconds=outcome.seconds,
            startup=outcome.startup,
            log=outcome.log,
            runtime=outcome.runtime,
            hardware=machine.hardware(job.engine.gpu if outcome.used_gpu else None),
        )
        if run.parts.filter(pending=True).exists():
            return
        # Whether a model is fast enough must not depend on how many workers were free.
        if seconds_as_one(list(run.parts.defer("log"))) > job.limits.seconds:
            lifecycle.fail(run, Reason.TIME, f"The limit is {job.limits.seconds:g} s.")
        elif run.purpose == Run.Purpose.REHEARSAL:
            lifecycle.move(run, [Run.State.RUNNING], Run.State.FINISHED)
        elif lifecycle.move(run, [Run.State.RUNNING], Run.State.SCORING):
            wake(Queue.SCORING)
