import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from snellen_evaluator.errors import InputError
from snellen_platform import home

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


def serve(
    port: Port = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    workers: Annotated[
        int, typer.Option(min=0, help="Containers at a time. With GPUs, there is one for each.")
    ] = 1,
    web_only: Annotated[
        bool, typer.Option("--web-only", help="The site and the sweep. Workers run elsewhere.")
    ] = False,
) -> None:
    """Run the site, its workers and the sweep."""
    home.start()
    from snellen_evaluator.sandbox.engine import EngineUnavailable
    from snellen_platform.accounts.first import setup_path
    from snellen_platform.work import machine

    with running(host, port, None if web_only else workers) as (address, stopping):
        if stopping.is_set():
            return
        try:
            if workers and not web_only:
                machine.connect()
        except EngineUnavailable as error:
            print(f"No model can run here yet. {error}", flush=True)
        print(f"Snellen is at {address}/ and keeps its data in {home.home()}.", flush=True)
        if path := setup_path():
            print(f"Create the administrator at {address}{path}", flush=True)
        stopping.wait()


@contextmanager
def running(host: str, port: int, workers: int | None) -> Iterator[tuple[str, threading.Event]]:
    """Once the site answers: its address, and an event that Ctrl-C or SIGTERM sets."""
    from django.conf import settings

    from snellen_platform import server
    from snellen_platform.operations import agreement, collection

    if host not in ("127.0.0.1", "localhost", "::1") and not settings.SNELLEN_URL:
        raise InputError(
            "To serve other machines, set SNELLEN_URL to the address that people will use, "
            "such as https://eyes.example.org."
        )
    agreement.require_same_broker()
    agreement.require_same_key()
    collection.keep_collecting()
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    with server.listen(host, port) as listener:
        local = f"http://{'[::1]' if ':' in host else host}:{listener.getsockname()[1]}"
        agreement.announce()
        with server.supervised(server.children(listener, workers=workers)):
            while not (server.answers(listener) or stopping.wait(0.05)):
                pass
            yield settings.SNELLEN_URL or local, stopping


def worker(
    gpu: Annotated[
        str | None, typer.Option(metavar="N", help="The GPU to use. The first, if there is one.")
    ] = None,
    no_gpu: Annotated[bool, typer.Option("--no-gpu", help="Use no GPU.")] = False,
    queue: Annotated[str, typer.Option(help="containers, scoring or chores.")] = "containers",
) -> None:
    """Run one more worker."""
    if queue not in ("containers", "scoring", "chores"):
        raise InputError(f"There is no queue {queue}. Use containers, scoring or chores.")
    supervisor = os.environ.get("SNELLEN_SUPERVISOR")
    home.start(migrate=not supervisor)
    from snellen_platform import worker as process
    from snellen_platform.operations import agreement, collection
    from snellen_platform.work.machine import gpus
    from snellen_platform.work.queues import Queue

    if not supervisor:
        agreement.require_same_broker()
        collection.keep_collecting()
    if queue != "containers" or no_gpu:
        gpu = None
    elif gpu is None:
        gpu = next(iter(gpus()), None)
    process.serve(Queue(queue) if gpu is None else Queue.GPU, gpu)
