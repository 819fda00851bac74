import shutil

import numpy as np
import pytest

from snellen_evaluator.cases import Case, TruthSource
from snellen_evaluator.errors import InputError
from snellen_evaluator.kinds import infer_rules_from_reads
from snellen_evaluator.kinds.classification import Classification
from snellen_evaluator.kinds.segmentation import Segmentation
from snellen_evaluator.readers.loading import load_reads
from snellen_evaluator.readers.panel import agreement_only

from tests.tiny import save

CASES = tuple(map(Case, "abc"))
LESIONS = Segmentation(lesions=["Spot", "Crack"])
MASK_CASES = tuple(Case(image, lesion, (4, 6)) for image in "ab" for lesion in ("Crack", "Spot"))


def read(tmp_path, text):
    (path := tmp_path / "reads.csv").write_text(text)
    rules = Classification(labels={0: "None", 1: "Mild", 2: "Severe"})
    return {
        name: {case.image: label for case, label in zip(cases, given.labels.tolist(), strict=True)}
        for name, (cases, given) in load_reads(rules, {"Dr File": path}, CASES).items()
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("image,grade,comment\nb.png,2,blurred\na.png,Mild,\n", {"Dr File": {"a": 1, "b": 2}}),
        ("image,reader\na,0\n", {"Dr File": {"a": 0}}),
        (
            "image;truth;age;Dr Li;Dr Ng\na;0;50;0;1\nb;1;60;;2\nc;2;70;NA;2\n",
            {"Dr Li": {"a": 0}, "Dr Ng": {"a": 1, "b": 2, "c": 2}},
        ),
        ("image,grade_1,grade_2\na,0,1\n", {"grade_1": {"a": 0}, "grade_2": {"a": 1}}),
        ("image,reader,grade\na,Li,0\na,Ng,1\nb,li,2\n", {"Li": {"a": 0, "b": 2}, "Ng": {"a": 1}}),
    ],
)
def test_tables_are_read_in_each_layout(tmp_path, text, expected):
    assert read(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,Li,Ng\na,0,7\n", "row 2, column 'Ng': '7' is not a grade"),
        ("image,Li,Ng\na,0,\n", "'Ng' holds no reads"),
        ("image,Li\nz,0\n", "'z' is not an image of this set"),
        ("image,Li\na,0\na,1\n", "also in row 2"),
        ("image,grade,Li,Ng\na,0,0,1\n", "not clear which"),
        ("image,grade,prediction\na,0,1\n", "not clear which"),
        ("image,reader,grade\na,,0\n", "no reader is named"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_the_truths_own_column_is_no_reader(tmp_path):
    (path := tmp_path / "all.csv").write_text("image,final,Li,Ng\na,0,0,1\n")
    like = TruthSource(path, target_column="Final")
    found = load_reads(Classification(labels=[0, 1]), {"all": path}, CASES, like=like)
    assert list(found) == ["Li", "Ng"]


def paint(folder, names, width=6):
    for name in names:
        save(folder / f"{name}.png", np.eye(4, width, dtype=np.uint8) * 255)
    return folder


def test_a_zip_may_hold_a_folder_for_each_reader_finished_or_not(tmp_path):
    paint(tmp_path / "all/Li", ["Spot/a", "Spot/b", "Crack/a", "Crack/b"])
    paint(tmp_path / "all/Ng", ["Spot/b"])
    zipped = tmp_path / shutil.make_archive(tmp_path / "reads", "zip", tmp_path, "all")
    found = load_reads(LESIONS, {"reads": zipped}, MASK_CASES)
    assert {name: cases for name, (cases, _) in found.items()} == {
        "Li": MASK_CASES,
        "Ng": MASK_CASES[3:],
    }


def test_masks_agree_without_a_truth(tmp_path):
    paths = {name: paint(tmp_path / name, ["a", "b"]) for name in ("Li", "Ng")}
    save(tmp_path / "Ng/b.png", np.zeros((4, 6), np.uint8))
    rules = infer_rules_from_reads("segmentation", list(paths.values()))
    assert agreement_only(rules, load_reads(rules, paths)).agreement.pairs[0].values == (0.5,)
    paint(tmp_path / "Ng", ["a"], width=7)
    with pytest.raises(InputError, match="Ng's mask of a differs in size"):
        load_reads(rules, paths)
