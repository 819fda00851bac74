"""Counts for Prometheus, read from the database, so that any web process gives the same.

No label names a challenge, a team, a person or a machine.
"""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from snellen_evaluator.errors import InputError
from snellen_evaluator.sandbox.reasons import Reason
from snellen_platform.operations.agreement import stored_stamp
from snellen_platform.operations.models import Stamp
from snellen_platform.submissions.models import Run
from snellen_platform.work.models import Chore, Worker
from snellen_platform.work.queues import Queue, broker_id


class Metrics(Collector):
    def collect(self) -> Iterator[Metric]:
        asked = {"database": Stamp.objects.exists, "broker": broker_id, "storage": stored_stamp}
        up = {service: _answers(ask) for service, ask in asked.items()}
        yield _gauge("up", "Whether a service answers.", "service", up, up)
        free = shutil.disk_usage(settings.SNELLEN_HOME).free
        yield GaugeMetricFamily("snellen_disk_free_bytes", "Room in this data folder.", free)
        if up["database"]:
            yield from _work()
            yield _workers()


def _answers(ask: Callable[[], object]) -> bool:
    try:
        ask()
    except (DatabaseError, ConnectionError, InputError):
        return False
    return True


def _gauge(
    name: str, text: str, label: str, values: Iterable[str], counts: Mapping[str, float]
) -> Metric:
    """With every value of the label, since an alert on a missing series never fires."""
    gauge = GaugeMetricFamily(f"snellen_{name}", text, labels=[label])
    for value in values:
        gauge.add_metric([str(value)], counts.get(value, 0))
    return gauge


def _work() -> Iterator[Metric]:
    runs, chores = Run.objects.order_by(), Chore.objects.order_by()
    states = dict(runs.values_list("state").annotate(Count("pk")))
    yield _gauge("runs", "Runs.", "state", Run.State.values, states)
    failed = runs.filter(state=Run.State.FAILED).values_list("reason").annotate(Count("pk"))
    yield _gauge("failed_runs", "Runs that failed.", "reason", Reason, dict(failed))
    active = runs.filter(state__in=Run.ACTIVE).values_list("state").annotate(Min("created_at"))
    ages = {state: (timezone.now() - oldest).total_seconds() for state, oldest in active}
    yield _gauge("oldest_run_seconds", "The age of the oldest run.", "state", Run.ACTIVE, ages)
    states = dict(chores.values_list("state").annotate(Count("pk")))
    yield _gauge("chores", "Imports, reports and the like.", "state", Chore.State.values, states)


def _workers() -> Metric:
    counts = Counter(
        (worker.queue, "unable" if worker.problem else "busy" if worker.busy else "idle")
        for worker in Worker.objects.alive()
    )
    gauge = GaugeMetricFamily("snellen_workers", "Live workers.", labels=["queue", "state"])
    for queue in Queue:
        for state in ("idle", "busy", "unable"):
            gauge.add_metric([queue.value, state], counts[queue.value, state])
    return gauge
