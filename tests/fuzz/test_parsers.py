"""Damaged files get an error that names a cause, never a crash.

FUZZ_ROUNDS sets how many damaged copies of each sample are tried.
"""

import gzip
import io
import os
import random
import zipfile

import numpy as np
import openpyxl
import pytest
from PIL import Image

from snellen_evaluator.cases import Case, TruthSource
from snellen_evaluator.challenge.spec import PRESETS, load_spec
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.archives import open_zip
from snellen_evaluator.files.images import decode
from snellen_evaluator.files.masks import decode_mask
from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.sandbox.forms import form_of
from snellen_evaluator.sandbox.image_archive import open_image
from snellen_evaluator.sandbox.reasons import Refused
from snellen_platform.demo.packing import tar, write_image

from tests import tiny

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 100))
TOKENS = [
    *(
        b"\0",
        b"\xff" * 4,
        b"\xff\xff\xff\x7f",
        b"\r",
        b"\n",
        b'"',
        b",",
        b";",
        b"\t",
        b"-",
        b"9" * 400,
    ),
    *(
        b"1e999",
        b"nan",
        b"../",
        b"\xef\xbb\xbf",
        b"\xff\xfe",
        b"[",
        b"{",
        b": ",
        b"null",
        b"~",
        b"\\ud800",
    ),
    *(
        b"&a ",
        b"*a",
        b"<<: ",
        b"!!int ",
        b"!!set ",
        b"!!binary ",
        b"!!timestamp ",
        b"? ",
        b"[]",
        b"{}",
    ),
]
GRADES = parse_rules({"kind": "classification", "labels": [0, 1]})
MASKS = parse_rules({"kind": "segmentation", "lesions": ["Spot"]})
TABLE = [["image", "grade", "prob_0", "prob_1"], ["a.png", 0, 0.9, 0.1], ["b.png", 1, 0.2, 0.8]]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        new = rng.choice([rng.randbytes(1), rng.choice(TOKENS), data[other : other + 12], b""])
        data[at : at + rng.choice([0, len(new), len(new), rng.randrange(30)])] = new
    return bytes(data)


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def picture(mode, file_format):
    image = Image.fromarray(255 * np.eye(8, dtype=np.uint8)).convert(mode)
    return saved(lambda file: image.save(file, file_format))


def zipped(files):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            for name, data in files.items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)

    return saved(write)


def workbook():
    book = openpyxl.Workbook()
    for row in TABLE:
        book.active.append(row)
    return saved(book.save)


def read_table(path):
    GRADES.read(path, [Case("a"), Case("b")])
    GRADES.survey_truth(TruthSource(path))


def unpack(path):
    form_of(path)
    with open_zip(path) as archive:
        archive.extract(path.with_name(f"unpacked-{random.random()}"))


def load_image(path):
    with open_image(path, path.parent, "linux/" + ARCHITECTURE) as image:
        b"".join(image.for_engine({}, "tag"))


def image_archive(folder):
    return write_image(
        folder / "sample", [gzip.compress(tar({"a": b""}))], {"Cmd": ["a"]}
    ).read_bytes()


ARCHITECTURE = "arm64" if os.uname().machine in ("aarch64", "arm64") else "amd64"
BUNDLE = {"m/model.py": b"pass\n" * 20, "m/权重": b"w"}
TARGETS = {
    "csv": (read_table, lambda _: "\n".join(",".join(map(str, row)) for row in TABLE).encode()),
    "xlsx": (read_table, lambda _: workbook()),
    "png mask": (lambda p: decode_mask(p.read_bytes(), "m", (8, 8)), lambda _: picture("P", "PNG")),
    "tiff mask": (
        lambda p: decode_mask(p.read_bytes(), "m", (8, 8)),
        lambda _: picture("RGBA", "TIFF"),
    ),
    "gif mask": (lambda p: decode_mask(p.read_bytes(), "m", (8, 8)), lambda _: picture("P", "GIF")),
    "zip of masks": (
        lambda path: MASKS.read(path, [Case("a", "Spot", (8, 8))]),
        lambda _: zipped({"Spot/a.png": picture("1", "PNG")}),
    ),
    "jpeg photo": (lambda path: decode(path.read_bytes()), lambda _: picture("RGB", "JPEG")),
    "tiff photo": (lambda path: decode(path.read_bytes()), lambda _: picture("RGB", "TIFF")),
    "bundle": (unpack, lambda _: zipped(BUNDLE)),
    "image": (load_image, lambda folder: image_archive(folder).rstrip(b"\0") + bytes(1024)),
    "gzipped image": (load_image, lambda folder: gzip.compress(image_archive(folder), mtime=0)),
    "yaml": (
        load_spec,
        lambda _: (tiny.SPEC + "phases: {test: {closes: 2027-08-25T23:59Z}}").encode(),
    ),
    "preset": (load_spec, lambda _: b"preset: mmac\n" + PRESETS["mmac"].read_bytes()),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("target", TARGETS)
def test_a_damaged_file_is_read_or_refused(tmp_path, target):
    read, make = TARGETS[target]
    sample, path, rng = make(tmp_path), tmp_path / "file", random.Random(0)
    path.write_bytes(sample)
    read(path)
    refused, crashes = 0, {}
    for _ in range(ROUNDS):
        path.write_bytes(data := damaged(sample, rng))
        try:
            read(path)
        except (InputError, Refused) as error:
            refused += bool(str(error).encode())
        except Exception as error:
            crashes.setdefault(repr(error)[:40], (repr(error)[:200], data[:60]))
    assert not crashes, "\n".join(map(str, crashes.values()))
    assert refused


@pytest.mark.parametrize("tail", [b"!", b",\0\0\0"])
def test_a_gif_that_ends_inside_a_second_frames_header_is_refused(tail):
    with pytest.raises(InputError, match="not a readable mask"):
        decode_mask(picture("P", "GIF").removesuffix(b";") + tail, "m", (8, 8))


def test_a_photo_too_wide_for_opencv_is_refused():
    wide = saved(lambda file: Image.new("1", (2**20 + 1, 1)).save(file, "TIFF"))
    with pytest.raises(InputError, match="not a readable image"):
        decode(wide)
