"""The database says what is to be done. A message only wakes a worker to look."""

import logging
import uuid
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from typing import cast

from celery import Celery, signals
from django.conf import settings
from django.db import transaction
from kombu.exceptions import OperationalError

from snellen_platform.home import kept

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
    # It cancels nothing, as messages are acknowledged at once, but spares a long warning.
    worker_cancel_long_running_tasks_on_connection_loss=True,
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
# Having a receiver stops Celery from adding handlers of its own to Django's.
signals.setup_logging.connect(lambda **_: None, weak=False)

_sender = ThreadPoolExecutor(1, "wake")
_unsent: set[Queue] = set()


def wake(queue: Queue) -> None:
    """Once the current transaction commits."""
    transaction.on_commit(lambda: _post(queue) if settings.REDIS_URL else _send(queue))


def _post(queue: Queue) -> None:
    """From another thread, so that no upload waits for a broker that does not answer."""
    # One message is enough, since each worker that finds work wakes the next.
    if queue not in _unsent:
        _unsent.add(queue)
        _sender.submit(_send, queue)


def _send(queue: Queue) -> None:
    _unsent.discard(queue)
    try:
        celery.send_task(WAKE, queue=queue.value)
    except (OperationalError, OSError) as error:
        logger.warning("Could not wake the %s queue; the sweep will: %s", queue, error)


def broker_id() -> str:
    """The same for all who share a broker, by whatever address. Raises ConnectionError."""
    if not settings.REDIS_URL:
        return kept("broker-id", lambda: uuid.uuid4().hex)
    import redis

    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=2, retry=None) as client:
            client.set("snellen.broker", uuid.uuid4().hex, nx=True)
            return cast(bytes, client.get("snellen.broker") or b"").decode()
    except redis.RedisError as error:
        raise ConnectionError(str(error)) from error
