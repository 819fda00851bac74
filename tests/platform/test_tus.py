import os
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from snellen_platform.sweep import sweep
from snellen_platform.uploads import store
from snellen_platform.uploads.models import LIFETIME, Upload, folder
from snellen_platform.uploads.refusals import Refusal

from tests import tiny
from tests.platform.calls import BYTES, ROUND, TUS, begin, caller, patch, refusal, upload

PAGE_UPLOADS = "/c/tiny/submit/grading/validation/uploads/"


def test_options_name_the_extensions_and_the_limit(world):
    reply = caller(world.member).options(f"{ROUND}/uploads")
    assert reply["Tus-Extension"] == "creation,expiration,termination"
    assert reply["Tus-Max-Size"] == str(20 * 2**30)


def test_an_upload_goes_on_from_its_offset_and_from_no_other(world):
    client = caller(world.member)
    url = begin(client, 10)["Location"]
    assert patch(client, url, 0, b"0123")["Upload-Offset"] == "4"
    for wrong in (0, 5, 10**20):
        assert refusal(patch(client, url, wrong, b"x")) == (409, "wrong_offset")
    assert refusal(patch(client, url, 4, b"4567890")) == (413, "too_large")
    head = client.head(url, headers=TUS)
    assert (head["Upload-Offset"], head["Upload-Length"]) == ("4", "10")
    assert head["Upload-Metadata"] == "filename cC5jc3Y="
    assert head["Cache-Control"] == "no-store"
    assert "GMT" in head["Upload-Expires"]
    override = TUS | {"X-HTTP-Method-Override": "PATCH", "Upload-Offset": "4"}
    assert client.post(url, b"456789", BYTES, headers=override).status_code == 204
    assert Upload.objects.get().path.read_bytes() == b"0123456789"


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Tus-Resumable": "0.2.2"}, (412, "wrong_version")),
        ({"Upload-Length": "-1"}, (400, "invalid")),
        ({"Upload-Length": "²"}, (400, "invalid")),
        ({"Upload-Length": "9" * 5000}, (400, "invalid")),
        ({"Upload-Length": str(20 * 2**30 + 1)}, (413, "too_large")),
        ({"Upload-Metadata": "filename !"}, (400, "invalid")),
        ({"Upload-Metadata": "filename /w=="}, (400, "invalid")),
    ],
)
def test_a_bad_beginning_is_refused(world, headers, expected):
    assert refusal(begin(caller(world.member), 10, **headers)) == expected
    assert not Upload.objects.exists()


def test_bytes_need_their_type_and_their_length(world):
    client = caller(world.member)
    url, headers = begin(client, 4)["Location"], TUS | {"Upload-Offset": "0"}
    assert refusal(client.patch(url, b"0123", "text/plain", headers=headers))[0] == 415
    chunked = headers | {"Transfer-Encoding": "chunked"}
    assert refusal(client.patch(url, b"0123", BYTES, headers=chunked))[0] == 411


@pytest.mark.parametrize("by_token", [True, False])
def test_a_spent_quota_or_a_closed_phase_refuses_before_a_byte(world, by_token):
    client = caller(world.member) if by_token else world.client(world.member)
    at = f"{ROUND}/uploads" if by_token else PAGE_UPLOADS
    world.challenge.phases.update(total_limit=1)
    world.submit_grades(world.member)
    assert refusal(begin(client, 10, at)) == (403, "quota_spent")
    world.pass_deadline()
    assert refusal(begin(client, 10, at)) == (403, "closed")
    assert not Upload.objects.exists()


def test_only_those_who_could_use_an_upload_make_one(world):
    assert refusal(begin(caller(), 10)) == (401, "unauthenticated")
    assert refusal(begin(caller(world.stranger), 10)) == (403, "closed")
    assert begin(world.client(), 10, PAGE_UPLOADS).status_code == 404
    assert begin(caller(world.member), 10, "/api/uploads").status_code == 404
    assert begin(world.client(world.member), 10, "/uploads/").status_code == 404
    assert not Upload.objects.exists()
    assert begin(world.client(world.organiser), 10, "/uploads/").status_code == 201


def test_a_session_needs_its_csrf_token(world):
    client = Client(enforce_csrf_checks=True)
    client.force_login(world.member)
    assert begin(client, 10, PAGE_UPLOADS).status_code == 403
    url = begin(world.client(world.member), 10, PAGE_UPLOADS)["Location"]
    assert patch(client, url, 0, b"x").status_code == 403
    client.get(url, headers=TUS | {"X-HTTP-Method-Override": "DELETE"})
    assert Upload.objects.exists()


def test_an_upload_is_its_owners_alone(world):
    key = upload(caller(world.member), tiny.grades_file(world.path("p.csv")))
    rival, url = caller(world.rival), f"/api/uploads/{key}"
    assert rival.head(url, headers=TUS).status_code == 404
    assert rival.delete(url, headers=TUS).status_code == 404
    assert refusal(rival.post(f"{ROUND}/submissions", {"upload": key})) == (404, "no_upload")
    form = world.client(world.rival).post(PAGE_UPLOADS[:-8], {"file-upload": key.replace("-", "")})
    assert "Send the file again" in form.text
    assert Upload.objects.exists()


def test_termination_removes_the_file(world):
    client = caller(world.member)
    url = begin(client, 10)["Location"]
    path = Upload.objects.get().path
    assert client.delete(url, headers=TUS).status_code == 204
    assert not path.exists()
    assert refusal(patch(client, url, 0, b"x")) == (404, "no_upload")


def test_one_person_holds_only_so_many_and_so_much(world, settings):
    settings.SNELLEN_UPLOAD_BYTES = 100
    ours, theirs = caller(world.member), caller(world.rival)
    assert [begin(ours, 100).status_code for _ in range(3)] == [201, 201, 429]
    assert [begin(theirs, 1).status_code for _ in range(11)] == [201] * 10 + [429]


def test_an_upload_that_rests_gives_way_to_the_next(world, settings):
    settings.SNELLEN_UPLOAD_BYTES = 100
    client = caller(world.member)
    for name in ("old", "live"):
        begin(client, 100, name=name)
    Upload.objects.filter(name="old").update(touched_at=timezone.now() - store.REST)
    assert begin(client, 100, name="new").status_code == 201
    assert {upload.name for upload in Upload.objects.all()} == {"live", "new"}


def test_a_file_that_the_disk_cannot_hold_is_refused(world, settings):
    settings.SNELLEN_UPLOAD_BYTES = 2**60
    assert refusal(begin(caller(world.member), 2**59)) == (507, "disk_full")


def test_the_sweep_clears_what_was_abandoned(world):
    old, live, orphan = (store.create(world.member, size=1, name=name) for name in "abc")
    Upload.objects.filter(pk=old.pk).update(touched_at=timezone.now() - LIFETIME)
    assert caller(world.member).head(f"/api/uploads/{old.pk}", headers=TUS).status_code == 404
    Upload.objects.filter(pk=orphan.pk).delete()
    long_ago = (timezone.now() - timedelta(hours=1)).timestamp()
    for upload_ in (live, orphan):
        os.utime(upload_.path, (long_ago, long_ago))
    sweep()
    assert list(Upload.objects.all()) == [live]
    assert set(folder().iterdir()) & {old.path, live.path, orphan.path} == {live.path}


def test_of_simultaneous_writers_one_wins_and_the_file_is_whole(world):
    upload_, start = store.create(world.member, size=64 * 4096, name="x"), threading.Barrier(8)

    def write(mark):
        def blocks():
            start.wait()
            yield from [bytes([mark]) * 4096] * 64

        try:
            return store.append(upload_, 0, blocks())
        except Refusal:
            return None

    with ThreadPoolExecutor(8) as pool:
        ends = list(pool.map(write, range(8)))
    assert ends.count(None) == 7
    assert upload_.path.read_bytes() == bytes([ends.index(upload_.size)]) * upload_.size


def test_a_stalled_request_neither_blocks_nor_spoils_the_one_that_resumes(world):
    upload_ = store.create(world.member, size=6, name="x")

    def stalled():
        yield b"ab"
        assert store.append(upload_, 2, [b"cdef"]) == 6
        yield b"cd"

    with pytest.raises(Refusal, match="has 6 bytes, not 2"):
        store.append(upload_, 0, stalled())
    assert upload_.path.read_bytes() == b"abcdef"
