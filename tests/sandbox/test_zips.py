import resource
import stat
import struct
import subprocess
import sys
import zipfile
from pathlib import PurePosixPath

import pytest

from snellen_evaluator.errors import InputError
from snellen_evaluator.files.archives import open_zip
from snellen_evaluator.sandbox.forms import Form, form_of
from snellen_platform.demo.packing import write_bundle


def names(path):
    with open_zip(path) as archive:
        return sorted(map(str, archive.files))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("../escape.py", "outside the zip"),
        ("a/../../escape.py", "outside the zip"),
        ("..\\escape.py", "outside the zip"),
        ("/etc/escape", "outside the zip"),
        ("C:\\escape", "outside the zip"),
        ("x" * 300, "too long"),
        ("model.py/inner", "both a file and a folder"),
        ("./model.py", "there twice"),
    ],
)
def test_a_bad_path_is_refused(tmp_path, name, said):
    with pytest.raises(InputError, match=said):
        form_of(write_bundle(tmp_path / "b.zip", {"model.py": b"", name: b""}))


def test_a_link_is_refused(tmp_path):
    link = zipfile.ZipInfo("weights")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with pytest.raises(InputError, match="is a link"):
        form_of(write_bundle(tmp_path / "b.zip", {"model.py": b"", link: b"/etc/passwd"}))


def repeated_index(path, entries, size):
    """A zip whose index lists one stored file over and over, under other names."""
    index = b"".join(
        struct.pack("<4s6H3I5H2I", b"PK\1\2", 20, 20, 0, 8, 0, 0, 0, 1, size, 7, 0, 0, 0, 0, 0, 0)
        + b"%07d" % number
        for number in range(entries)
    )
    end = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, len(index), 4, 0)
    path.write_bytes(b"PK\3\4" + index + end)
    return path


@pytest.mark.parametrize(
    ("entries", "size", "said"), [(1_000_000, 0, "too many files"), (100, 2**31, "too much")]
)
def test_a_huge_zip_is_refused_under_a_memory_cap(tmp_path, entries, size, said):
    path = repeated_index(tmp_path / "b.zip", entries, size)
    code = f"from snellen_evaluator.sandbox.forms import *; form_of(Path({str(path)!r}))"

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))

    result = subprocess.run(
        [sys.executable, "-c", code], preexec_fn=cap, capture_output=True, text=True
    )
    assert said in result.stderr.splitlines()[-1]


def test_a_file_that_is_larger_than_it_claims_is_damaged(tmp_path):
    path = write_bundle(tmp_path / "b.zip", {"model.py": bytes(1 << 20)})
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 1 << 20), struct.pack("<I", 10)))
    with open_zip(path) as archive, pytest.raises(InputError, match="damaged"):
        archive.extract(tmp_path / "out")
    assert (tmp_path / "out/model.py").stat().st_size <= 10


def test_wrappers_debris_and_windows_separators_make_no_difference(tmp_path):
    files = ["v2\\final\\model.py", "v2\\final\\nets\\a.py", "__MACOSX/v2/._x", "v2/.DS_Store"]
    assert names(write_bundle(tmp_path / "b.zip", dict.fromkeys(files, b""))) == [
        "model.py",
        "nets/a.py",
    ]


def test_zip64_is_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        with archive.open("model.py", "w", force_zip64=True) as file:
            file.write(b"pass")
        for number in range(66_000):
            archive.writestr(f"parts/{number}", b"")
    with open_zip(tmp_path / "b.zip") as archive:
        assert (len(archive.files), archive.read(PurePosixPath("model.py"))) == (66_001, b"pass")


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
@pytest.mark.parametrize("name", ["权重.pth", "最终模型/近视性黄斑病变.pt"])
def test_chinese_names_without_the_utf8_flag_are_read(tmp_path, encoding, name):
    raw = name.encode(encoding)
    path = write_bundle(tmp_path / "b.zip", {"model.py": b"", "w" * len(raw): b""})
    path.write_bytes(path.read_bytes().replace(b"w" * len(raw), raw))
    assert names(path) == ["model.py", name]


@pytest.mark.parametrize(
    ("files", "form"),
    [
        (["model.py", "nets/model.py"], Form.BUNDLE),
        (["README", "code/model.py"], Form.BUNDLE),
        (["Spot/a.png", "make_masks.py"], Form.PREDICTIONS),
        (["xl/workbook.xml"], Form.PREDICTIONS),
    ],
)
def test_a_zips_form_goes_by_its_content(tmp_path, files, form):
    assert form_of(write_bundle(tmp_path / "upload", dict.fromkeys(files, b""))) == form


@pytest.mark.parametrize(
    ("files", "said"),
    [(["Model.py"], r"no model\.py, only Model\.py"), (["a/model.py", "b/model.py"], "several")],
)
def test_a_bundle_needs_one_model(tmp_path, files, said):
    with pytest.raises(InputError, match=said):
        form_of(write_bundle(tmp_path / "b.zip", dict.fromkeys(files, b"")))


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_compression_that_inflates_without_bound_is_refused(tmp_path, method):
    with zipfile.ZipFile(tmp_path / "b.zip", "w", method) as archive:
        archive.writestr("model.py", b"")
    with pytest.raises(InputError, match="Make the zip with Deflate"):
        form_of(tmp_path / "b.zip")


@pytest.mark.parametrize(
    ("record", "at", "value"),
    [(b"PK\5\6", 16, b"\xff\xff"), (b"PK\1\2", 8, b"\x20\0")],
    ids=["a negative offset", "patched data"],
)
def test_damage_that_zipfile_does_not_call_damage_is_named(tmp_path, record, at, value):
    data = bytearray(write_bundle(tmp_path / "b.zip", {"model.py": b""}).read_bytes())
    start = data.index(record) + at
    data[start : start + 2] = value
    (tmp_path / "b.zip").write_bytes(data)
    with pytest.raises(InputError, match="damaged"), open_zip(tmp_path / "b.zip") as archive:
        archive.extract(tmp_path / "out")
