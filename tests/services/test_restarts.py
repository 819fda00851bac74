"""Services that crash and workers that are stopped, in the middle of real runs."""

import signal
import time

import psycopg
import pytest

from tests.platform.site import until

LEASE = 10
SCORED_ONCE = {"state": "finished", "reason": "", "charge": "try", "scores": [1], "entries": 1}


def ask(installation, query):
    with psycopg.connect(installation.env["DATABASE_URL"]) as database:
        return [value for (value,) in database.execute(query)]


def states(installation):
    return ask(installation, "SELECT state FROM submissions_run ORDER BY id")


def model_runs(site, engine):
    (owner,) = ask(site, "SELECT uid FROM work_installation") or [None]
    return owner and engine.api.containers(filters={"label": f"snellen.owner={owner.hex}"})


@pytest.fixture
def site(engine, own_postgres, own_redis, machine):
    services = own_postgres.environment() | own_redis.environment()
    site = machine("site", **services, SNELLEN_LEASE_SECONDS=str(LEASE))
    site.do("begin")
    return site


def test_each_submission_is_scored_once_after_the_broker_or_the_database_crashes(
    site, engine, own_postgres, own_redis
):
    site.serve()
    for number, server in enumerate((own_redis, own_postgres)):
        site.do("submit_models", 2, f"first-{number}", f"second-{number}")
        until(lambda: model_runs(site, engine))
        server.crash()
        # Long enough for a model to end while the server is away.
        time.sleep(3)
        server.start()
        until(lambda: set(states(site)) <= {"finished", "failed"}, 2 * LEASE)
    assert site.do("outcomes") == [SCORED_ONCE] * 4
    until(lambda: not model_runs(site, engine))


def test_an_upload_neither_fails_nor_waits_when_the_broker_hangs_or_is_gone(site, own_redis):
    own_redis.process.send_signal(signal.SIGSTOP)
    # A message would wait 10 s for its answer.
    assert site.do("submit_grades", "hung") < 1.5
    own_redis.crash()
    assert site.do("submit_grades", "gone") < 1.5
    site.serve("--workers=0")
    own_redis.start()
    until(lambda: states(site) == ["finished"] * 2)


@pytest.mark.parametrize("broker", ["redis", "folder"])
def test_sigterm_lets_a_worker_finish_its_run_and_take_no_other(site, engine, broker):
    if broker == "folder":
        del site.env["REDIS_URL"]
    site.do("submit_models", 2, "first", "second")
    worker = site.start("worker")
    until(lambda: model_runs(site, engine))
    worker.process.terminate()
    assert worker.process.wait(60) == 0
    assert states(site) == ["scoring", "waiting"]
    assert ask(site, "SELECT attempts FROM submissions_part ORDER BY id") == [1, 0]
    assert ask(site, "SELECT name FROM work_worker") == []
