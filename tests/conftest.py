import os
import secrets
import shutil

import pytest

from snellen_evaluator.sandbox.engine import Engine, EngineUnavailable


def missing(what):
    """A service that is absent fails the tests in CI, and skips them elsewhere."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)


@pytest.fixture(scope="session")
def engine():
    try:
        connected = Engine.connect(owner=f"tests-{secrets.token_hex(4)}")
    except EngineUnavailable as error:
        missing(f"{error} scripts/test starts one.")
    yield connected
    connected.clear(connected.leftovers(), ())


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        missing("There is no Chromium. scripts/test installs it.")
    # Playwright's event loop would make Django refuse queries from this thread.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()
