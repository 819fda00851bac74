"""A challenge from an empty installation to its copy on another, through the browser alone."""

import os
import shutil
from contextlib import ExitStack
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests import tiny
from tests.platform.site import until
from tests.services.installation import Installation

PASSWORD, ZONE = "fovea-and-macula", "Asia/Shanghai"
BOARDS = [f"/c/tiny/leaderboards/grading/{phase}/" for phase in ("validation", "test")]
PATIENCE_MS = 120_000


@pytest.fixture
def install(engine, browser, tmp_path):
    """Starts an empty installation, and gives it and a tab of its new administrator."""
    with ExitStack() as stack:

        def start(name):
            env = os.environ | {"DJANGO_SETTINGS_MODULE": "snellen_platform.settings"}
            installation = Installation(tmp_path / name, env)
            stack.callback(installation.stop)
            site = installation.serve()

            def tab(**options):
                page = site.page(browser, **options)
                stack.callback(page.context.close)
                page.set_default_timeout(PATIENCE_MS)
                page.on("dialog", lambda question: question.accept())
                page.on("pageerror", faults.append)
                page.on("response", lambda reply: reply.status < 500 or faults.append(reply.url))
                return page

            administrator = tab(timezone_id=ZONE)
            administrator.goto(site.says(r"administrator at (\S+)")[1])
            fill(administrator, username="root", password1=PASSWORD, password2=PASSWORD)
            press(administrator, "Create and sign in")
            return administrator, tab

        faults = []
        yield start
    assert faults == []


def fill(page, **fields):
    for name, value in fields.items():
        page.locator(f"[name={name}]").fill(value)


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def follow(page, *names):
    for name in names:
        with page.expect_navigation():
            page.get_by_role("link", name=name, exact=True).first.click()


def sees(page, text):
    expect(page.locator("main")).to_contain_text(text, timeout=PATIENCE_MS)


def create(administrator, archive):
    follow(administrator, "New challenge")
    administrator.get_by_label("A zip").set_input_files(archive)
    press(administrator, "Check and import")
    administrator.wait_for_url("**/c/tiny/organise/")


def join(page, username, team):
    page.goto("/c/tiny/")
    follow(page, "Join", "Sign up")
    fill(page, username=username, password1=PASSWORD)
    press(page, "Sign up")
    fill(page, name=team)
    page.get_by_label("I accept these terms").check()
    press(page, "Join")
    sees(page, "waiting for an organiser's approval")


def submit(page, path, outcome):
    page.goto("/c/tiny/")
    follow(page, "Submit")
    page.locator("[type=file]").set_input_files(path)
    press(page, "Upload")
    expect(page.locator(".run .tag").first).to_have_text(outcome, timeout=PATIENCE_MS)


def board(page, address):
    page.goto(address)
    return [
        " ".join(row.split()) for row in page.locator(".leaderboard tbody tr").all_inner_texts()
    ]


def test_a_whole_challenge_is_played_and_its_export_gives_the_same_leaderboards(install, tmp_path):
    folder = tiny.write_challenge(tmp_path / "tiny")
    spec = tiny.SPEC.replace("approve_teams: false", "terms: For research only.")
    (folder / "challenge.yaml").write_text(spec)
    organiser, tab = install("first")
    create(organiser, shutil.make_archive(folder, "zip", folder))

    ours, theirs, visitor = tab(), tab(), tab()
    join(ours, "one", "Ours")
    join(theirs, "two", "Theirs")
    follow(organiser, "Teams")
    press(organiser, "Approve Ours")
    press(organiser, "Approve Theirs")

    grade = tiny.PERFECT["grading"]
    submit(ours, tiny.bundle(tmp_path / "typo.zip", grade.replace("image", "imgae")), "Failed")
    sees(ours, "name 'imgae' is not defined")
    submit(ours, tiny.bundle(tmp_path / "fixed.zip", grade), "Finished")
    submit(theirs, tiny.bundle(tmp_path / "capped.zip", f"min(1, {grade})"), "Finished")
    submit(theirs, tiny.bundle(tmp_path / "constant.zip", "0"), "Finished")
    # Ours leaves it to the default, its best. Theirs picks its worse one.
    press(theirs, "Make this our final entry")
    first, second = board(visitor, BOARDS[0])
    assert first.startswith("1 Ours fixed 1.000")
    assert "Theirs capped" in second

    # On a Shanghai clock. Read as UTC, it would be eight hours away.
    deadline = datetime.now(ZoneInfo(ZONE)) - timedelta(minutes=1)
    follow(organiser, "Schedule", "Edit Validation")
    fill(organiser, closes=f"{deadline:%Y-%m-%dT%H:%M}")
    press(organiser, "Save")
    sees(organiser, f"{deadline:%H:%M} GMT+8")
    ours.goto("/c/tiny/submit/grading/validation/")
    sees(ours, "This phase closed")
    until(lambda: len(board(organiser, BOARDS[1])) == 2, PATIENCE_MS / 1000)
    assert board(ours, BOARDS[1]) == []
    sees(ours, "under embargo")
    follow(organiser, "Organise")
    press(organiser, "Publish the results")
    first, second = board(visitor, BOARDS[1])
    assert first.startswith("1 Ours fixed 1.000")
    assert "Theirs constant" in second

    organiser.goto(BOARDS[1])
    follow(organiser, "Ensembles")
    with organiser.expect_response("**/ensembles/"):
        organiser.get_by_label("Each team's final entry").check()
    fill(organiser, name="Both together")
    press(organiser, "Build the ensemble")
    organiser.wait_for_url("**/members/")
    boards = [board(visitor, address) for address in BOARDS]
    assert sum("Both together" in row for row in boards[1]) == 1

    follow(organiser, "Organise", "Export")
    press(organiser, "Make an export")
    with organiser.expect_download() as download:
        organiser.get_by_role("link", name=".zip").click()
    download.value.save_as(export := tmp_path / "export.zip")

    administrator, tab = install("second")
    sees(administrator, "There are no challenges yet")
    create(administrator, export)
    visitor = tab()
    assert [board(visitor, address) for address in BOARDS] == boards
    follow(administrator, "Audit trail")
    sees(administrator, "Published the results of Test")
