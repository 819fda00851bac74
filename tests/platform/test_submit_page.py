import hashlib
import os
import re

import pytest
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.test import Client
from playwright.sync_api import expect

from snellen_platform.submissions.models import Submission
from snellen_platform.uploads import spooling, store
from snellen_platform.uploads.models import Upload

from tests import tiny
from tests.platform.calls import begin, caller, patch, refusal, submit

pytestmark = pytest.mark.once

SUBMIT = "/c/tiny/submit/grading/validation/"
CHUNK = 32 * 2**20


@pytest.fixture
def spooled(monkeypatch):
    """The names of the files that Django has put on the disk."""
    names, original = [], TemporaryUploadedFile.__init__

    def noted(self, name, *rest):
        names.append(name)
        original(self, name, *rest)

    monkeypatch.setattr(TemporaryUploadedFile, "__init__", noted)
    return names


def post(client, path, at=SUBMIT, **fields):
    with path.open("rb") as file:
        return client.post(at, {"file": file, **fields})


def large(world, size):
    (path := world.path("large.csv")).write_bytes(b"image" + os.urandom(size))
    return path


def test_a_plain_form_submits_a_file(world, spooled):
    reply = post(world.client(world.member), tiny.grades_file(world.path("p.csv")), name="Plain")
    assert reply.url == Submission.objects.get(name="Plain").get_absolute_url()
    assert spooled == ["p.csv"]


@pytest.mark.parametrize("at", [SUBMIT, "/accounts/login/", "/"])
def test_nothing_from_an_outsider_reaches_the_disk(world, spooled, at):
    anonymous = Client(enforce_csrf_checks=True)
    anonymous.cookies["csrftoken"] = "a" * 32
    for client in (anonymous, world.client(world.stranger)):
        post(client, large(world, 1000), at)
    for user in (None, world.stranger):
        assert submit(caller(user), large(world, 1000)).status_code in (401, 403)
    assert spooled == []


def test_an_oversize_form_is_refused_unread(world, spooled, settings):
    settings.SNELLEN_UPLOAD_BYTES = 100
    path = large(world, spooling.SLACK_BYTES + 100)
    reply = post(world.client(world.member), path)
    assert (reply.status_code, "The limit is 100" in reply.text) == (413, True)
    assert refusal(submit(caller(world.member), path)) == (413, "too_large")
    assert spooled == []
    assert refusal(submit(caller(world.member), large(world, 100))) == (413, "too_large")


def test_a_large_form_counts_as_an_upload_while_it_lasts(world):
    client, path = world.client(world.member), large(world, spooling.SLACK_BYTES)
    assert post(client, path).status_code == 302
    assert not Upload.objects.exists()
    for _ in range(store.MOST_UPLOADS):
        store.create(world.member, size=1, name="x")
    assert post(client, path).status_code == 429


def test_a_fault_in_another_field_costs_no_second_upload(world):
    client, data = world.client(world.member), tiny.grades_file(world.path("p.csv")).read_bytes()
    begun = begin(client, len(data), f"{SUBMIT}uploads/")
    fields = {"file-upload": begun["Upload-Claim"]}
    assert "Only 0 of the" in client.post(SUBMIT, fields).text
    patch(client, begun["Location"], 0, data)
    page = client.post(SUBMIT, fields | {"name": "x" * 101}).text
    assert "p.csv is uploaded" in page
    assert begun["Upload-Claim"] in page
    assert client.post(SUBMIT, fields).url == Submission.objects.get().get_absolute_url()
    assert not Upload.objects.exists()


def test_the_browser_resumes_after_a_cut_and_after_a_reload(world, serve, browser):
    page = serve("--workers=0", SNELLEN_UPLOAD_GB="0.1").page(browser, world.member)
    path, offsets, cuts = large(world, 2 * CHUNK).rename(world.path("é.csv")), [], {CHUNK}
    page.on("request", lambda request: offsets.append(request.headers.get("upload-offset")))
    page.goto(SUBMIT)

    def choose(file):
        # Requests at these offsets end as they do when the network is down.
        page.evaluate(
            """cuts => {
              window.cuts = cuts;
              const set = XMLHttpRequest.prototype.setRequestHeader;
              XMLHttpRequest.prototype.setRequestHeader = function (name, value) {
                if (name === "Upload-Offset" && window.cuts.includes(value)) {
                  this.send = () => this.onloadend();
                }
                set.call(this, name, value);
              };
            }""",
            list(cuts),
        )
        page.set_input_files("[type=file]", file)
        page.get_by_role("button", name="Upload").click()

    with (huge := world.path("huge.zip")).open("wb") as file:
        file.truncate(2**27)
    choose(huge)
    expect(page.get_by_role("alert")).to_contain_text("The limit is 102.4")
    choose(path)
    expect(page.get_by_text("The connection is lost")).to_be_visible(timeout=30_000)
    assert page.locator("progress").evaluate("bar => bar.value") == pytest.approx(0.5, abs=0.01)
    page.reload()
    cuts = {2 * CHUNK}
    choose(path)
    expect(page.get_by_text("The connection is lost")).to_be_visible(timeout=30_000)
    page.evaluate("window.cuts = []")
    page.wait_for_url(re.compile(r"/submissions/\d+/"))
    assert [int(offset) for offset in offsets if offset] == [0, CHUNK, 2 * CHUNK]
    submission = Submission.objects.get()
    assert submission.file_name == "é.csv"
    assert submission.file == hashlib.sha256(path.read_bytes()).hexdigest()
    assert not Upload.objects.exists()
