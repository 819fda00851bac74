"""The one test of `snellen demo --check`, which is slow: keep it to these two plays."""

import re

import psycopg

from snellen_platform.work.leases import worker_name

from tests.platform.site import until


def printed_rows(played):
    assert played.returncode == 0, played.stderr
    return re.findall(r"^ +\d+ .*\(.*, .*\).*", played.stdout, re.M)


def test_the_demo_gives_the_same_leaderboards_on_services_as_embedded(
    engine, postgres, own_redis, s3, machine
):
    laptop = machine("laptop")
    embedded = printed_rows(laptop.snellen("demo", "--check"))
    assert len(embedded) == 3 * 4

    services = postgres.environment() | own_redis.environment() | s3.environment()
    web, others = machine("web", **services), [machine(name, **services) for name in "ab"]
    # At once, so all three find an empty database.
    workers = {worker_name(m.start("worker").process.pid) for m in others}
    with psycopg.connect(services["DATABASE_URL"], autocommit=True) as database:
        assert printed_rows(web.snellen("demo", "--check")) == embedded
        used = database.execute("SELECT DISTINCT worker FROM submissions_part").fetchall()
    assert workers <= {name for (name,) in used}

    # Every metric, interval and rank, in both phases.
    boards = laptop.do("leaderboards")
    assert len(boards) == 6
    assert web.do("leaderboards") == boards
    for each in (web, *others):
        assert not {"files", "queues", "snellen.sqlite3"} & {p.name for p in each.home.iterdir()}
        until(lambda each=each: not list(each.home.glob("scratch/*")))
