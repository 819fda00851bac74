import hashlib
import io
import os
import tracemalloc
import zipfile

import pytest
from django.core.files.base import ContentFile
from django.http import FileResponse

from snellen_platform.work import blobs, machine

on_s3 = pytest.mark.parametrize("storage", ["bucket"], indirect=True)
MB = 2**20


def put(data):
    return blobs.put_written(lambda path: path.write_bytes(data))


@pytest.fixture
def copies(settings, tmp_path):
    settings.SNELLEN_HOME, settings.SNELLEN_COPIES_BYTES = tmp_path, 5 * MB
    return tmp_path / "copies"


@pytest.mark.parametrize("size", [0, 10, 9 * MB])
def test_a_file_comes_back_as_it_was_stored(storage, size):
    digest = put(data := os.urandom(size))
    assert digest == hashlib.sha256(data).hexdigest()
    with blobs.open_blob(digest) as file, blobs.local(digest) as path:
        assert file.read() == path.read_bytes() == data


def test_a_missing_file_is_not_found(storage):
    with pytest.raises(FileNotFoundError):
        blobs.open_blob("0" * 64)


def test_a_derived_file_is_computed_once_for_each_key(storage):
    answers = iter([b"first", b"second"])
    got = [blobs.derived((key,), lambda: next(answers)) for key in "aaba"]
    assert got == [b"first", b"first", b"second", b"first"]


def test_a_download_streams_and_states_its_length(storage):
    digest = put(os.urandom(40 * MB))
    seen = hashlib.sha256()
    tracemalloc.start()
    with blobs.open_blob(digest) as file:
        response = FileResponse(file, filename="images.zip")
        for chunk in response:
            seen.update(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (response["Content-Length"], seen.hexdigest()) == (str(40 * MB), digest)
    assert peak < 10 * MB


def test_a_large_zip_is_read_out_of_order(storage):
    members, packed = {name: os.urandom(3 * MB) for name in "abc"}, io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    with blobs.open_blob(put(packed.getvalue())) as file, zipfile.ZipFile(file) as archive:
        assert {name: archive.read(name) for name in "cab"} == members


@on_s3
def test_a_copy_is_fetched_once_and_apart_from_what_containers_mount(storage, copies):
    digest = put(data := os.urandom(2 * MB))
    with blobs.local(digest) as path:
        assert path.is_relative_to(copies)
        assert not path.is_relative_to(machine.cache().root)
    storage.save(blobs.name_of(digest), ContentFile(bytes(2 * MB)))
    with blobs.local(digest) as path:
        assert path.read_bytes() == data


@on_s3
def test_a_damaged_file_is_never_used_and_a_new_upload_mends_it(storage, copies):
    digest = put(data := os.urandom(2 * MB))
    storage.save(blobs.name_of(digest), ContentFile(data[::-1]))
    for _ in range(2):
        with pytest.raises(blobs.Damaged), blobs.local(digest):
            pass
    with blobs.local(put(data)) as path:
        assert path.read_bytes() == data


@on_s3
def test_copies_stay_within_their_cap_and_one_in_use_stays(storage, copies):
    with blobs.local(put(data := os.urandom(2 * MB))) as held:
        for size in (2, 2, 2, 6):
            with blobs.local(put(os.urandom(size * MB))) as path:
                assert path.stat().st_size == size * MB
            assert sum(file.stat().st_size for file in copies.glob("*/*")) <= 5 * MB
        assert not path.exists()
        assert held.read_bytes() == data
