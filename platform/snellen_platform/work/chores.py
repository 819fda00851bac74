"""Runs a function in the background, for a page that cannot wait for it."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.utils.module_loading import import_string

from snellen_evaluator.errors import InputError
from snellen_platform.work import leases
from snellen_platform.work.models import Chore
from snellen_platform.work.queues import Queue, wake

_current: ContextVar[leases.Lease[Chore] | None] = ContextVar("chore", default=None)


def start(
    title: str,
    function: Callable[..., str | None],
    *,
    owner: AbstractBaseUser | None,
    **arguments: Any,
) -> Chore:
    """`function` gets the arguments back from JSON, and may return the address of its result.

    It is called again if its worker dies. An InputError's text is shown to the owner.
    """
    chore = Chore.objects.create(
        owner_id=owner.pk if owner else None,
        title=title[:300],
        function=f"{function.__module__}.{function.__name__}",
        arguments=arguments,
    )
    wake(Queue.CHORES)
    return chore


def track(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    """Show a loop's progress on the page of the chore that it runs in."""
    lease = _current.get()
    for done, item in enumerate(items):
        if lease:
            lease.check()
            lease.progress = {"message": f"{description}: {done:,} of {total:,}"}
        yield item


def claim() -> leases.Lease[Chore] | None:
    return leases.claim(Chore.objects.filter(state=Chore.State.WAITING).order_by("created_at"))


def do(lease: leases.Lease[Chore]) -> None:
    token = _current.set(lease)
    try:
        url = import_string(lease.row.function)(**lease.row.arguments)
    except InputError as error:
        lease.finish(state=Chore.State.FAILED, message=str(error))
    else:
        lease.finish(state=Chore.State.DONE, message="", result_url=url or "")
    finally:
        _current.reset(token)


def give_up(chore: Chore) -> None:
    Chore.objects.filter(pk=chore.pk, lease=chore.lease).update(
        state=Chore.State.FAILED,
        message="The platform failed. The worker's log has the cause.",
        **leases.FREE,
    )
