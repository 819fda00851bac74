import json
import os
from dataclasses import replace
from zlib import crc32

import cv2
import pytest

from snellen_evaluator.sandbox import frames
from snellen_evaluator.sandbox.cache import Cache
from snellen_evaluator.sandbox.reasons import Reason
from snellen_platform.demo.packing import write_bundle

from tests import tiny


@pytest.mark.parametrize("task", tiny.PERFECT)
def test_a_model_that_reads_the_pixels_is_perfect(sandbox, task):
    assert sandbox.is_perfect(sandbox.bundle(tiny.PERFECT[task]), task)


def test_frames_are_what_imread_gives_and_patients_are_as_in_mmac(sandbox):
    code = "import json, zlib; print(json.dumps([zlib.crc32(image), image.shape, rest[0]]))"
    job = sandbox.job()
    seen = list(map(json.loads, sandbox.run(sandbox.bundle(before=code), job=job).log.splitlines()))
    for case, (checksum, shape, patient) in zip(job.cases, seen, strict=True):
        pixels = cv2.imread(str(sandbox.data / "test" / f"{case.image}.png"), 1)
        assert (checksum, tuple(shape)) == (crc32(pixels), pixels.shape)
        number = int(case.image[-3:]) // 2
        assert repr(patient) == repr(
            {"age": 40.0 + number, "sex": ["female", "male", float("nan")][number % 3]}
        )
    assert job.images != sorted(job.images)


def test_a_bundle_as_teams_really_make_them_runs(sandbox, tmp_path):
    code = """
# 模型
import pickle, numpy as np
from nets.head import grade
class Pickled: pass
class model:
    def load(self, dir_path):
        assert open(dir_path + "/权重.txt").read() == "w"
        pickle.loads(b"c__main__\\nPickled\\n.")
    def predict(self, input_image, patient_info_dict):
        print("chatter")
        return np.int64(grade(input_image))
if __name__ == "__main__":
    raise SystemExit(1)
"""
    files = {
        "final/model.py": code.encode(),
        "final/nets/head.py": b"def grade(image): return image[0, 0, 0]",
        "final/权重.txt": b"w",
        "final/metadata": b"",
        "__MACOSX/final/._model.py": b"\0",
    }
    assert sandbox.is_perfect(write_bundle(tmp_path / "b.zip", files))


def test_a_classifier_may_return_probabilities(sandbox):
    answers = sandbox.run(sandbox.bundle("np.float32([0.25, 0.125, 0.625])")).answers
    assert set(answers.labels) == {2}
    assert answers.probabilities[0].tolist() == [0.25, 0.125, 0.625]


def test_changing_a_frame_changes_it_for_no_one_else(sandbox):
    before = f"mask = {tiny.PERFECT['lesions']}; image[:] = 0"
    vandal = sandbox.bundle("mask", before=before)
    # Each image is asked twice, once for each lesion, and then again from the cache.
    assert sandbox.is_perfect(vandal, "lesions")
    assert sandbox.is_perfect(vandal, "lesions")


def test_frames_are_decoded_once(sandbox):
    model = sandbox.bundle(tiny.PERFECT["grading"])
    assert sandbox.is_perfect(model)
    assert sandbox.is_perfect(model, photos=replace(sandbox.job().photos, read=None))


def test_a_chunk_that_was_cut_short_is_decoded_again(sandbox):
    model = sandbox.bundle(tiny.PERFECT["grading"])
    sandbox.run(model)
    (chunk,) = sandbox.cache.root.glob("frames-*/0")
    os.truncate(chunk, 100)
    assert sandbox.is_perfect(model)


def test_a_set_too_large_for_the_cache_is_decoded_just_ahead(sandbox, monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_BYTES", 1)
    monkeypatch.setattr(frames, "WINDOW", 3)
    model = sandbox.bundle(
        tiny.PERFECT["grading"], before="assert sum(map(str.isdigit, os.listdir('/frames'))) <= 3"
    )
    assert sandbox.is_perfect(model, cache=Cache(sandbox.folder / "none", 0))


def test_frames_that_cannot_be_made_are_not_the_models_fault(sandbox):
    def read(image):
        raise OSError("No space left on device")

    job = sandbox.job()
    with pytest.raises(OSError, match="No space"):
        sandbox.run(sandbox.bundle(), job=replace(job, photos=replace(job.photos, read=read)))


def test_a_strict_umask_does_not_lock_the_model_out(sandbox):
    usual = os.umask(0o077)
    try:
        assert sandbox.is_perfect(sandbox.bundle(tiny.PERFECT["grading"]))
    finally:
        os.umask(usual)


def test_a_data_loader_can_use_shared_memory(sandbox):
    load = """
        from multiprocessing import Pool, shared_memory
        block = shared_memory.SharedMemory(create=True, size=100 << 20)
        block.buf[:] = bytes(100 << 20)
        block.unlink()
        assert Pool(2).map(abs, [-1]) == [1]
    """
    assert sandbox.is_perfect(sandbox.bundle(tiny.PERFECT["grading"], load=load))


def test_threads_match_the_share_of_cpus(sandbox):
    load = "import cv2; print(os.environ['OMP_NUM_THREADS'], cv2.getNumThreads())"
    assert sandbox.run(sandbox.bundle(load=load), cpus=1.5).log == "1 1\n"


ONE_ARGUMENT = b"class model:\n def load(s, d): pass\n def predict(s, image): return 0"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (b"class Model: pass", Reason.CLASS_NAME),
        (ONE_ARGUMENT, Reason.SIGNATURE),
        (tiny.model_code("0, 0.9"), Reason.TUPLE),
        (tiny.model_code("None"), Reason.ANSWERS),
        (tiny.model_code("7"), Reason.ANSWERS),
        (tiny.model_code("float('nan')"), Reason.ANSWERS),
        (tiny.model_code("0", before="os._exit(0)"), Reason.ANSWERS),
        (tiny.model_code("0", load="import not_installed"), Reason.MISSING_PACKAGE),
        (tiny.model_code("0", load="open('cache', 'w')"), Reason.READ_ONLY),
        (tiny.model_code("1 / 0"), Reason.CRASH),
        (b"def (", Reason.CRASH),
    ],
    ids=lambda value: value if isinstance(value, Reason) else "",
)
def test_each_common_mistake_has_its_reason(sandbox, tmp_path, code, reason):
    assert sandbox.failure(write_bundle(tmp_path / "b.zip", {"model.py": code})).reason == reason


@pytest.mark.parametrize(
    ("load", "reason"),
    [
        ("import torch; torch.zeros(1).to('cuda:0')", Reason.NO_GPU),
        ("import timm; timm.create_model('resnet18', pretrained=True)", Reason.NETWORK),
        (
            "import urllib.request; urllib.request.urlopen('http://weights.invalid/')",
            Reason.NETWORK,
        ),
    ],
)
def test_each_mistake_with_torch_has_its_reason(sandbox, load, reason):
    assert sandbox.failure(sandbox.bundle(load=load)).reason == reason


def test_a_mask_of_the_wrong_size_is_named(sandbox):
    failure = sandbox.failure(sandbox.bundle("np.zeros((512, 512))"), "lesions")
    assert failure.reason == Reason.ANSWERS
    assert "512x512 pixels, but its image is 32x24" in failure.detail
