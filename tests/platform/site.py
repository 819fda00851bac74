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
    url = f"sqlite:///{connection.settings_dict['NAME']}"
    shared = {"DJANGO_SETTINGS_MODULE": "snellen_platform.settings", "DATABASE_URL": url}
    return os.environ | shared | extra


def snellen(*arguments, env=None):
    command = [sys.executable, "-m", "snellen_platform", *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)


class Site:
    def __init__(self, log, *arguments, **extra):
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "snellen_platform", "serve", "--port=0", *arguments],
                env=environment(**extra),
                stdout=file,
                stderr=file,
            )
        self.url = until(lambda: re.search(r"is at (http://[^/]+)", log.read_text()))[1]

    def stop(self):
        self.process.terminate()
        self.process.wait(30)

    def page(self, browser, user=None, **options):
        """A browser tab, signed in as `user`."""
        context = browser.new_context(base_url=self.url, **options)
        if user:
            client = Client()
            client.force_login(user)
            session = client.cookies[settings.SESSION_COOKIE_NAME]
            context.add_cookies([{"name": session.key, "value": session.value, "url": self.url}])
        return context.new_page()
