import os
from contextlib import contextmanager

import pytest
from django.conf import settings

from tests.conftest import missing
from tests.platform.conftest import make_world, serve, world  # noqa: F401
from tests.services.installation import Installation
from tests.services.servers import S3, Postgres, Redis


@contextmanager
def started(kind):
    if not kind.installed():
        missing(f"There is no {kind.program}. scripts/test installs it where it can.")
    with kind() as server:
        yield server


def shared(kind):
    @pytest.fixture(scope="session")
    def server():
        if running := settings.TEST_SERVERS.get(kind):
            yield running
        else:
            with started(kind) as own:
                yield own

    return server


postgres, redis, s3 = shared(Postgres), shared(Redis), shared(S3)


@pytest.fixture
def own_postgres():
    """One that the test may crash."""
    with started(Postgres) as server:
        yield server


@pytest.fixture
def own_redis():
    with started(Redis) as server:
        yield server


@pytest.fixture
def machine(tmp_path):
    """`machine(name, **environment)`: a data folder of its own, apart from the tests' database."""
    made = []

    def make(name, **extra):
        base = os.environ | {"DJANGO_SETTINGS_MODULE": "snellen_platform.settings"}
        made.append(Installation(tmp_path / name, base | extra))
        return made[-1]

    yield make
    for each in reversed(made):
        each.stop()


@pytest.fixture(params=["folder", "bucket"])
def storage(request, settings, monkeypatch, tmp_path, db):
    """Gives the test stored files of its own, of either kind."""
    from snellen_platform.operations.agreement import stamp_if_new
    from snellen_platform.work.storage import store

    if request.param == "bucket":
        for name, value in request.getfixturevalue("s3").environment().items():
            monkeypatch.setenv(name, value)
        settings.SNELLEN_BUCKET = os.environ["SNELLEN_BUCKET"]
        bucket, folder = settings.SNELLEN_BUCKET.split("/")
        backend, options = "bucket.BucketStorage", {"bucket_name": bucket, "location": folder}
    else:
        settings.SNELLEN_BUCKET = ""
        backend, options = "storage.DurableStorage", {"location": tmp_path / "files"}
    default = {"BACKEND": f"snellen_platform.work.{backend}", "OPTIONS": options}
    settings.STORAGES = settings.STORAGES | {"default": default}
    stamp_if_new()
    return store()
