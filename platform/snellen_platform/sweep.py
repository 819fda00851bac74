"""Puts right whatever a lost message or a dead worker left undone."""

import shutil
from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now

from snellen_evaluator.sandbox.engine import Engine
from snellen_evaluator.sandbox.image_store import is_kept
from snellen_evaluator.sandbox.reasons import Reason
from snellen_platform.ensembles import searching
from snellen_platform.submissions import finals, lifecycle
from snellen_platform.submissions.models import Part, Run
from snellen_platform.uploads.store import clear_abandoned
from snellen_platform.work import chores, machine
from snellen_platform.work.leases import FREE, free_lapsed
from snellen_platform.work.models import Chore, Worker
from snellen_platform.work.queues import Queue, wake


def sweep() -> None:
    """Safe to run at any time, on any number of machines."""
    free_lapsed(Part, lambda part: _give_up(part.run, part))
    free_lapsed(Run, lambda run: _give_up(run, run))
    free_lapsed(Chore, chores.give_up)
    finals.freeze_due()
    searching.resume_due()
    clear_abandoned()
    parts = Part.objects.filter(pending=True, lease=None)
    waiting = {
        Queue.CONTAINERS: parts.exclude(gpu="required"),
        Queue.GPU: parts,
        Queue.SCORING: Run.objects.filter(state=Run.State.SCORING, lease=None),
        Queue.CHORES: Chore.objects.filter(state=Chore.State.WAITING, lease=None),
    }
    for name in Worker.objects.able().filter(busy=False).values_list("queue", flat=True):
        if waiting[Queue(name)].exists():
            wake(Queue(name))
    Worker.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()


@transaction.atomic
def _give_up(run: Run, held: Part | Run) -> None:
    lifecycle.lock(run)
    if type(held).objects.filter(pk=held.pk, lease=held.lease).update(**FREE):
        lifecycle.fail(run, Reason.PLATFORM)


def forget(worker: str, *, blameless: bool) -> None:
    """A worker is known to be gone, so its leases need not run out first."""
    Worker.objects.filter(name=worker).delete()
    for model in (Part, Run, Chore):
        held = model.objects.filter(worker=worker, lease__isnull=False)
        if blameless:
            held.update(attempts=F("attempts") - 1, **FREE)
        else:
            held.update(lease_until=Now())


def clear_leftovers(engine: Engine, *, cached_images: bool = False) -> None:
    """Remove the containers, volumes, images and folders of parts that no one holds."""
    # Listed before the leases are read, so that a part claimed in between is not taken for dead.
    leftovers, folders = engine.leftovers(), list(machine.scratch_root().glob("*"))
    held = Part.objects.filter(pending=True, lease__isnull=False).values_list("lease", flat=True)
    live = {lease.hex for lease in held if lease}
    kept = {run for run, *_ in leftovers if is_kept(run, machine.cache(), drop=cached_images)}
    engine.clear(leftovers, live | kept)
    for folder in folders:
        if folder.name not in live:
            shutil.rmtree(folder, ignore_errors=True)
