import re

import pytest
from playwright.sync_api import expect

from tests import tiny
from tests.platform.site import until

pytestmark = pytest.mark.once


def test_a_team_watches_its_run_without_reloading(engine, serve, browser, hidden_world):
    world = hidden_world
    page = serve().page(browser, world.member, timezone_id="Asia/Shanghai")
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.goto("/c/tiny/submit/grading/hidden/")
    slow = tiny.bundle(world.path("slow.zip"), tiny.PERFECT["grading"], before="time.sleep(0.25)")
    page.set_input_files("[type=file]", slow)
    page.get_by_role("button", name="Upload").click()
    page.wait_for_url("**/submissions/*/")
    page.evaluate("window.sameDocument = true")
    page.get_by_text(re.compile(r"[1-9]0% of the cases")).wait_for()
    expect(page.locator(".headline")).to_contain_text("1.000", timeout=60_000)
    assert page.evaluate("window.sameDocument")
    expect(page.locator("time").first).to_contain_text("GMT+8")
    assert complaints == []


def test_without_an_engine_files_are_scored_and_models_wait(serve, world, tmp_path):
    site = serve(DOCKER_HOST=f"unix://{tmp_path}/absent.sock")
    model = world.submit(world.member, tiny.bundle(world.path("m.zip"), "0"))
    file = world.submit(world.member, tiny.grades_file(world.path("p.csv")))
    until(lambda: file.runs.get().state == "finished")
    client = world.client(world.member)
    until(lambda: "No Docker engine answers" in client.get(model.get_absolute_url()).text)
    assert model.runs.get().state == "waiting"
    assert "No Docker engine answers" in site.log.read_text()
