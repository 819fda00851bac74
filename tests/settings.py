"""The product's settings, on a data folder that lasts as long as the tests."""

import atexit
import os
import shutil
import tempfile

os.environ["SNELLEN_HOME"] = tempfile.mkdtemp(prefix="snellen-tests-")
atexit.register(shutil.rmtree, os.environ["SNELLEN_HOME"], ignore_errors=True)
# A developer's own installation must never be the one that is tested.
for name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL", "SNELLEN_URL", "SNELLEN_BUCKET"):
    os.environ.pop(name, None)

from snellen_platform.settings import *  # noqa: E402, F403

# A file, which threads and a real server can share.
DATABASES["default"]["TEST"] = {"NAME": SNELLEN_HOME / "test.sqlite3"}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
