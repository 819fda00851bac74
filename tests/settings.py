"""The product's settings, on a data folder that lasts as long as the tests.

With SNELLEN_TEST_SERVICES=1 they are on PostgreSQL and Redis, and on S3 if SeaweedFS is installed.
"""

import atexit
import os
import shutil
import signal
import tempfile
from contextlib import ExitStack
from unittest import mock

from tests.services.servers import S3, Postgres, Redis

# A developer's own installation must never be the one that is tested.
_with_services = os.environ.pop("SNELLEN_TEST_SERVICES", "")
for name in set(os.environ) - {"SNELLEN_TEST_DATA"}:
    if name.startswith(("SNELLEN_", "AWS_")) or name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL"):
        del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["SNELLEN_HOME"] = tempfile.mkdtemp(prefix="snellen-tests-")
_cleanup = ExitStack()
atexit.register(_cleanup.close)
# So that a run that is stopped cleans up too.
signal.signal(signal.SIGTERM, signal.default_int_handler)
_cleanup.callback(shutil.rmtree, os.environ["SNELLEN_HOME"], ignore_errors=True)

TEST_SERVERS, TEST_ENVIRONMENT = {}, {}
if _with_services:
    for kind in (Postgres, Redis, S3) if S3.installed() else (Postgres, Redis):
        TEST_SERVERS[kind] = _cleanup.enter_context(kind())
        TEST_ENVIRONMENT |= TEST_SERVERS[kind].environment()
    os.environ |= {name: value for name, value in TEST_ENVIRONMENT.items() if "AWS_" in name}

# Only for the import, so that a command that a test gives its own folder has no services.
with mock.patch.dict(os.environ, TEST_ENVIRONMENT):
    from snellen_platform.settings import *  # noqa: F403

if not _with_services:
    # A file, which threads and a real server can share.
    DATABASES["default"]["TEST"] = {"NAME": SNELLEN_HOME / "test.sqlite3"}  # noqa: F405
else:
    # Tests that have no database clear the cache too.
    CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
