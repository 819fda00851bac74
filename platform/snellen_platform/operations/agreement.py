"""The processes of one database must share its stored files, its broker and its secret key."""

import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.core.files.base import ContentFile
from django.db import transaction
from django.db.models.functions import Now
from django.utils.crypto import salted_hmac

from snellen_evaluator.errors import InputError
from snellen_platform.operations.models import Server, ServerQuerySet, Stamp
from snellen_platform.work.leases import worker_name
from snellen_platform.work.queues import broker_id
from snellen_platform.work.storage import store

STAMP = "stamp"


def stored_stamp() -> str | None:
    try:
        with store().open(STAMP) as file:
            return str(file.read().decode())
    except FileNotFoundError:
        return None
    except store().errors as error:
        advice = (
            "Check SNELLEN_BUCKET, AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            if settings.SNELLEN_BUCKET
            else "Give this user the folder."
        )
        raise InputError(f"Cannot read {store()}: {str(error).rstrip('.')}. {advice}") from None


def stamp_if_new() -> None:
    if not Stamp.objects.exists() and stored_stamp() is None:
        with transaction.atomic():
            store().save(STAMP, ContentFile(str(Stamp.objects.create()).encode()))


def require_same_files() -> None:
    """Otherwise workers would miss uploads, and one database would collect another's files."""
    ours, found = Stamp.objects.first(), stored_stamp()
    if ours and found is None:
        raise InputError(
            f"This database's stored files are not in {store()}. Every machine needs the same "
            "SNELLEN_BUCKET, or on one machine the same SNELLEN_HOME. To move the files, use "
            "`snellen backup` and `snellen restore`."
        )
    if found is not None and found != str(ours):
        place = "SNELLEN_BUCKET" if settings.SNELLEN_BUCKET else "SNELLEN_HOME"
        raise InputError(
            f"The stored files in {store()} belong to another database. Set DATABASE_URL to that "
            f"one, or give this one an empty {place} of its own."
        )


def key_fingerprint() -> str:
    return salted_hmac("secret key", "", algorithm="sha256").hexdigest()


def _broker() -> str:
    try:
        return broker_id()
    except ConnectionError:
        return ""


def announce() -> None:
    state = {"key": key_fingerprint(), "broker": _broker(), "seen_at": Now()}
    if Server.objects.update_or_create(name=worker_name(), defaults=state)[1]:
        Server.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()


def withdraw() -> None:
    Server.objects.filter(name=worker_name()).delete()


def require_same_broker() -> None:
    def others() -> ServerQuerySet:
        ours = _broker()
        return Server.objects.exclude(broker__in=[ours, ""]) if ours else Server.objects.none()

    if name := _one_that_runs(others):
        raise InputError(
            f"The site on {name} wakes its workers through another broker. "
            "Set REDIS_URL to the same Redis on every machine."
        )


def require_same_key() -> None:
    """Only for the site, which signs sessions and links with it."""
    if name := _one_that_runs(lambda: Server.objects.exclude(key=key_fingerprint())):
        raise InputError(
            f"The site on {name} has another secret key, so people would be signed out at random. "
            "Set SNELLEN_SECRET_KEY to the same value on every machine that serves the site."
        )


def _one_that_runs(servers: Callable[[], ServerQuerySet]) -> str | None:
    """A killed server's row looks alive for a while, so this waits to see one renewed."""
    first = dict(servers().alive().values_list("name", "seen_at"))
    while first and (now := dict(servers().alive().values_list("name", "seen_at"))):
        for name, seen_at in now.items():
            if seen_at != first.get(name):
                return name
        time.sleep(0.2)
    return None
