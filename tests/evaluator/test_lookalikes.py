import cv2
import numpy as np
import pytest

from snellen_evaluator.files.images import find_images
from snellen_evaluator.files.lookalikes import copies, sketch
from snellen_evaluator.files.photos import readable, sketches
from snellen_platform.demo import fundus

from tests.shared_data import DATA, needs_data

CHANGES = {
    "compressed": lambda p: cv2.imdecode(cv2.imencode(".jpg", p, [1, 85])[1], 1),
    "shrunk": lambda p: cv2.resize(p, (224, 224)),
    "stretched": lambda p: cv2.resize(p, (640, 480)),
    "brightened": lambda p: cv2.convertScaleAbs(p, alpha=1.1, beta=5),
}


def sketched(photos):
    return {str(n): sketch(photo, photo[100].tobytes()[300:332]) for n, photo in enumerate(photos)}


@pytest.mark.parametrize("change", CHANGES)
def test_each_photo_is_found_after_a_change_and_no_other_is(change):
    rng = np.random.default_rng(1)
    photos = [fundus.draw(eye, rng)[0] for _ in range(15) for eye in fundus.patient_eyes(rng)]
    found = copies(sketched(map(CHANGES[change], photos)), sketched(photos))
    assert found == {str(n): [str(n)] for n in range(30)}


def test_pictures_are_not_alike_for_being_plain():
    plain = {str(n): sketch(np.full((64, 64, 3), n, np.uint8), bytes([n])) for n in range(50)}
    assert copies(plain, plain) == {name: [name] for name in plain}


@needs_data
def test_idrids_lesion_photos_include_copies_of_its_grading_test_set():
    lesions, graded = (
        sketches(readable(find_images([DATA / folder / "1. Original Images" / split])))
        for folder, split in [
            ("idrid-lesions", "a. Training Set"),
            ("idrid-grading", "b. Testing Set"),
        ]
    )
    assert copies(lesions, graded) == {
        "IDRiD_09": ["IDRiD_091"],
        "IDRiD_22": ["IDRiD_088"],
        "IDRiD_31": ["IDRiD_089"],
    }
