"""The database says what is to be done. A message only wakes a worker to look."""

import logging
from enum import StrEnum

from celery import Celery
from django.conf import settings
from django.db import transaction
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)
WAKE = "snellen.wake"


class Queue(StrEnum):
    """Each has its own consumers, so that none waits behind another."""

    CONTAINERS = "containers"
    GPU = "gpu"
    SCORING = "scoring"
    CHORES = "chores"


celery = Celery("snellen", fixups=[])
celery.conf.update(
    task_ignore_result=True,
    task_publish_retry=False,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_connection_timeout=2,
)
if settings.REDIS_URL:
    celery.conf.update(
        broker_url=settings.REDIS_URL,
        broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 10},
    )
else:
    celery.conf.update(
        broker_url="filesystem://localhost",
        broker_transport="snellen_platform.work.transport:Transport",
        broker_transport_options={"folder": str(settings.SNELLEN_HOME / "queues")},
    )


def wake(queue: Queue) -> None:
    """Once the current transaction commits."""
    transaction.on_commit(lambda: _send(queue))


def _send(queue: Queue) -> None:
    try:
        celery.send_task(WAKE, queue=queue.value)
    except (OperationalError, OSError) as error:
        logger.warning("Could not wake the %s queue; the sweep will: %s", queue, error)
