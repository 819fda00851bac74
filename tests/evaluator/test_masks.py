"""Masks in each form that people save, and which case each file belongs to."""

import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image

from snellen_evaluator import InputError, evaluate
from snellen_evaluator.cases import Case, TruthSource
from snellen_evaluator.files.masks import array_mask, decode_mask
from snellen_evaluator.kinds import infer_rules, parse_rules

from tests.shared_data import DATA, needs_data

LESION = np.tri(6, 11, dtype=bool)
GREY = LESION.astype(np.uint8) * 255
BLACK, OPAQUE = np.zeros_like(GREY), np.full_like(GREY, 255)


def encoded(image, file_format="PNG"):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(file, file_format)
    return file.getvalue()


def with_palette(indices, palette):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(palette)
    return image


FORMS = {
    "boolean": LESION,
    "0 and 1": GREY // 255,
    "0 and 255": GREY,
    "16 bits": GREY.astype(np.uint16) * 257,
    "white": np.dstack([GREY] * 3),
    "red": np.dstack([GREY, BLACK, BLACK]),
    "opaque alpha": np.dstack([GREY, BLACK, BLACK, OPAQUE]),
    "white on transparency": np.dstack([OPAQUE, OPAQUE, OPAQUE, GREY]),
    "palette": with_palette(LESION, [0, 0, 0, 128, 0, 0]),
    "palette with black last": with_palette(~LESION, [255, 255, 255, 0, 0, 0]),
}


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_file_gives_the_same_pixels(form, file_format):
    assert np.array_equal(decode_mask(encoded(FORMS[form], file_format), "a").pixels(), LESION)


@pytest.mark.parametrize(
    "values",
    [LESION, GREY.astype(np.int64), LESION.astype(np.float16), GREY[None, None], GREY[..., None]],
)
def test_each_form_of_array_gives_the_same_pixels(values):
    assert np.array_equal(array_mask(values, "a", LESION.shape).pixels(), LESION)


@pytest.mark.parametrize(
    "values",
    [
        LESION * 0.7,
        np.full((6, 11), 0.5),
        LESION * 2 - 1,
        np.where(LESION, np.nan, 0),
        GREY // 2 + 1,
    ],
)
def test_probabilities_and_logits_are_not_masks(values):
    with pytest.raises(InputError, match="grey levels"):
        array_mask(values, "a")


def test_a_wrong_size_is_refused_from_the_header_alone():
    header = encoded(np.zeros((3000, 4000), bool))[:60]
    with pytest.raises(InputError, match="is 4000x3000 pixels, but its image is 11x6"):
        decode_mask(header, "a", LESION.shape)


def folder(root, *names, pixels=GREY):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(encoded(pixels))
    return root


def truth_of(source, **declared):
    rules = infer_rules("segmentation", source, **declared)
    return rules, rules.read_truth(source)


def keys(truth):
    return [f"{case.image} {case.lesion}" for case in truth.cases]


@pytest.fixture
def sharing(tmp_path):
    names = ["3. Hard Exudates/a_1_EX.tif", "3. Hard Exudates/a_2_EX.tif", "4. Soft/a_2_SE.tif"]
    return folder(tmp_path / "truth", *names)


def test_an_absent_mask_must_be_explained_when_lesions_share_images(sharing):
    with pytest.raises(InputError, match=r"absent for 1 image \(a_1\).*absent_masks"):
        truth_of(TruthSource(sharing))
    _, skipped = truth_of(TruthSource(sharing), absent_masks="skip")
    assert keys(skipped) == ["a_1 Hard_Exudates", "a_2 Hard_Exudates", "a_2 Soft"]
    images = dict.fromkeys(["a_1", "a_2", "a_3"], LESION.shape)
    _, filled = truth_of(TruthSource(sharing, images=images), absent_masks="empty")
    assert [mask.pixels().any() for mask in filled.answers] == [1, 0, 1, 1, 0, 0]


def test_lesions_with_their_own_images_come_from_a_mapping_and_need_no_folders(tmp_path):
    paths = {"LC": folder(tmp_path / "x", "lc_1.png"), "FS": folder(tmp_path / "y", "fs_1.png")}
    rules, truth = truth_of(TruthSource(paths))
    assert keys(truth) == ["fs_1 FS", "lc_1 LC"]
    assert (
        rules.read(folder(tmp_path / "flat", "lc_1.png", "fs_1.png"), truth.cases) == truth.answers
    )


def test_a_shared_suffix_stays_when_the_images_have_it(tmp_path):
    masks = folder(tmp_path, "01_test.png", "02_test.png")
    images = dict.fromkeys(["01_test", "02_test"], LESION.shape)
    assert truth_of(TruthSource(masks, images=images))[1].cases[0].image == "01_test"


def test_a_zip_may_have_wrappers_debris_and_masks_that_were_not_asked_for(sharing, tmp_path):
    rules, truth = truth_of(TruthSource(sharing), absent_masks="skip")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("hard_exudates/a_1", "hard_exudates/a_2", "SOFT/a_1", "SOFT/a_2"):
            archive.writestr(f"team/masks/{name}_pred.PNG", encoded(LESION))
        for litter in ("__MACOSX/team/._a_1.png", "team/.DS_Store", "team/README.txt"):
            archive.writestr(litter, "litter")
    assert rules.read(tmp_path / "a.zip", truth.cases) == truth.answers


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["x/a.png"], "team lacks 1 mask (y/a.png)"),
        (["x/a.png", "y/a.png", "y/b.png"], "team: y/b.png is not the mask of an image"),
        (["x/a.png", "y/a.png", "y/a.tif"], "team: y/a.tif and y/a.png are masks of the same case"),
        (["a.png"], "team: a.png is not in a lesion's folder"),
    ],
)
def test_a_fault_in_a_set_of_masks_is_named(names, message, tmp_path):
    rules = parse_rules({"kind": "segmentation", "lesions": ["x", "y"]})
    with pytest.raises(InputError, match=re.escape(message)):
        rules.read(folder(tmp_path / "team", *names), [Case("a", x, LESION.shape) for x in "xy"])


def test_a_survey_keeps_the_sound_masks_and_lists_every_fault(tmp_path):
    folder(folder(tmp_path, "a.png", "b.png"), "c.png", pixels=GREY // 2 + 1)
    (tmp_path / "d.png").write_text("not a picture")
    source = TruthSource(tmp_path, images={"a": (6, 11), "b": (9, 9), "c": (6, 11), "d": (6, 11)})
    truth, problems = infer_rules("segmentation", source).survey_truth(source)
    assert keys(truth) == ["a foreground"]
    assert sorted(problem.images for problem in problems) == [("b",), ("c",), ("d",)]


@needs_data
def test_absent_masks_move_a_blank_models_dsc_on_idrid(tmp_path):
    masks = DATA / "idrid-lesions" / "2. All Segmentation Groundtruths" / "b. Testing Set"
    lesions = ["Hard_Exudates", "Soft_Exudates"]
    names = [f"{lesion}/IDRiD_{i}.png" for lesion in lesions for i in range(55, 82)]
    blank = folder(tmp_path, *names, pixels=np.zeros((800, 800), bool))
    for absent, expected in {"skip": 0, "empty": 13 / 27}.items():
        result = evaluate("segmentation", masks, blank, lesions=lesions, absent_masks=absent)
        assert result.entries[0].metrics["dsc/Soft_Exudates"].value == pytest.approx(expected)


@needs_data
def test_a_real_probability_map_is_refused():
    with pytest.raises(InputError, match="grey levels"):
        decode_mask((DATA / "drive-vessels/probability-maps/01_test.png").read_bytes(), "map")
