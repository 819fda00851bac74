"""A real `snellen serve`, on the database and the data folder of the tests."""

import os
import re
import subprocess
import sys
import time

import pytest
from django.conf import settings
from django.db import connection
from django.test import Client

from snellen_platform.operations import agreement
from snellen_platform.operations.models import Stamp
from snellen_platform.work.storage import store

from tests.services.servers import Postgres


def until(condition, seconds=60):
    """What `condition` returns, once that is true."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"Still waiting after {seconds} s.")
        time.sleep(0.05)
    return result


def environment(**extra):
    """Under which a `snellen` process shares the tests' installation."""
    # Each test has a new database, and the same stored files.
    if not Stamp.objects.exists():
        store().delete(agreement.STAMP)
        agreement.stamp_if_new()
        with connection.cursor() as cursor:
            cursor.execute("DROP TABLE IF EXISTS snellen_limits")
    name, postgres = connection.settings_dict["NAME"], settings.TEST_SERVERS.get(Postgres)
    url = postgres.url(name) if postgres else f"sqlite:///{name}"
    shared = {"DJANGO_SETTINGS_MODULE": "snellen_platform.settings", "DATABASE_URL": url}
    return os.environ | settings.TEST_ENVIRONMENT | shared | extra


def snellen(*arguments, env=None):
    command = [sys.executable, "-m", "snellen_platform", *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=900)


class Process:
    """A `snellen` command that keeps running."""

    def __init__(self, log, *arguments, env):
        self.log = log
        with log.open("w") as file:
            command = [sys.executable, "-m", "snellen_platform", *map(str, arguments)]
            self.process = subprocess.Popen(command, env=env, stdout=file, stderr=file)

    def says(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log.read_text())
            assert match or not ended, self.log.read_text()
            return match

        return until(found, 120)

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()


class Site(Process):
    def __init__(self, log, *arguments, env=None, **extra):
        super().__init__(log, "serve", "--port=0", *arguments, env=env or environment(**extra))
        self.url = self.says(r"is at (https?://[^/]+)/")[1]

    def page(self, browser, user=None, **options):
        """A browser tab, signed in as `user`."""
        context = browser.new_context(base_url=self.url, **options)
        if user:
            client = Client()
            client.force_login(user)
            session = client.cookies[settings.SESSION_COOKIE_NAME]
            context.add_cookies([{"name": session.key, "value": session.value, "url": self.url}])
        return context.new_page()
