import re
import shutil
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

from snellen_evaluator.challenge.locate import locate
from snellen_evaluator.errors import InputError
from snellen_platform.challenges import importing, versions
from snellen_platform.challenges.models import Challenge, Dataset, ImageSet
from snellen_platform.demo import fundus

from tests import tiny
from tests.platform.site import snellen

pytestmark = pytest.mark.django_db


@pytest.fixture
def folder(tmp_path):
    return tiny.write_challenge(tmp_path / "tiny")


def load(source, **options):
    return importing.import_challenge(locate(source, source.parent, **options))


def refusal(source, **options):
    with pytest.raises(InputError) as raised:
        load(source, **options)
    assert not Challenge.objects.exists()
    return str(raised.value)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def digests(challenge):
    datasets = Dataset.objects.filter(task__challenge=challenge, truth__isnull=False)
    return {str(dataset): dataset.truth.digest for dataset in datasets}


def zipped(folder):
    return Path(shutil.make_archive(folder, "zip", folder.parent, folder.name))


def test_a_folder_becomes_tasks_rounds_and_versions(folder):
    challenge = load(folder)
    task = challenge.tasks.get(slug="grading")
    assert task.rules.labels == {0: "None", 1: "Mild", 2: "Severe"}
    assert [(r.phase.role, r.dataset.slug, r.phase.embargoed) for r in task.rounds.all()] == [
        ("validation", "validation", False),
        ("test", "test", True),
    ]
    truth = versions.read_truth(task.rules, task.datasets.get(slug="test").truth)
    assert truth.answers.labels.tolist() == [i % 3 for i in range(20)]
    assert truth.patients[:3] == ("test-p0", "test-p0", "test-p1")
    # The three tasks share their photos, which are stored once.
    assert ImageSet.objects.count() == 3


def test_the_hash_follows_the_content_alone(folder):
    first = digests(load(folder))
    header, *rows = (folder / "validation.csv").read_text().splitlines()
    (folder / "validation.csv").write_text("\r\n".join([header.upper(), *rows[::-1]]))
    edit(folder / "test.csv", "test_000.png,0", "test_000.png,1")
    edit(folder / "challenge.yaml", "slug: tiny", "slug: again")
    second = digests(load(zipped(folder)))
    assert [name for name in first if first[name] != second[name]] == [
        "grading/test",
        "refraction/test",  # The grade is one of its other columns.
    ]


def test_every_problem_is_listed_with_the_line_that_settles_it(folder):
    (folder / "test/test_001.png").write_bytes(b"not a picture")
    (folder / "test/test_002.png").unlink()
    tiny.save(folder / "test/test_099.png", np.zeros((24, 32, 3), np.uint8))
    edit(folder / "test.csv", "test_003.png,0", "test_003.png,9")
    for lesion in ("Spot", "Crack"):
        tiny.save(
            folder / f"validation-masks/{lesion}/validation_004.png", np.zeros((5, 5), np.uint8)
        )
    # The same pixels under another name and in another format, and the same patient.
    (folder / "train/train_000.png").unlink()
    cv2.imwrite(str(folder / "train/train_000.bmp"), cv2.imread(str(folder / "test/test_007.png")))
    edit(folder / "train.csv", "train-p2", "test-p9")

    message = refusal(folder)
    for said in (
        "1 image unreadable: test_001",
        "1 label without an image: test_002",
        "1 image without a label: test_099",
        "test.csv, row 5 (test_003)",
        "validation_004",
        "train_000 is its test_007",
        "1 patient also in grading/test: test-p9",
    ):
        assert said in message

    document = (folder / "challenge.yaml").read_text()
    spec = yaml.safe_load(document)
    for task, name, line in re.findall(
        r"^tasks\.(\w+)\.datasets\.(\w+):\n(?:  .*\n)*?    (exclude: .*)", message, re.M
    ):
        spec["tasks"][task]["datasets"][name] |= yaml.safe_load(line)
    (folder / "challenge.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    assert load(folder).tasks.get(slug="grading").datasets.get(slug="test").truth.count == 17


def test_a_failure_while_saving_leaves_nothing(folder, monkeypatch):
    def fail(dataset, version):
        raise InputError("The disk is full.")

    monkeypatch.setattr(versions, "add_version", fail)
    assert refusal(folder) == "The disk is full."


def test_a_slug_is_not_taken_twice(folder):
    load(folder)
    with pytest.raises(InputError, match="already a challenge called tiny"):
        load(folder)


def test_data_that_a_bundle_could_read_is_refused(folder):
    edit(folder / "challenge.yaml", "truth: test.csv", "truth: /usr/share/labels.csv")
    assert "lies under /usr, which teams' bundles can read" in refusal(folder)


def test_an_uploaded_spec_cannot_name_the_servers_files(folder, tmp_path):
    (tmp_path / "scratch").mkdir()
    edit(folder / "challenge.yaml", "truth: test.csv", "truth: ../elsewhere.csv")
    with pytest.raises(InputError, match="outside the upload"):
        locate(folder, tmp_path / "scratch", confined=True)


@pytest.fixture
def download(tmp_path):
    """MMAC's layout, with synthetic pixels."""
    root, rng = tmp_path / "MMAC2023", np.random.default_rng(0)

    def photo(path):
        tiny.save(path, rng.integers(0, 255, (8, 8, 3), np.uint8))

    def table(path, rows):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(rows))

    for split, short in (("1. Training Set", "train"), ("2. Validation Set", "val")):
        for number, name, column in (
            (1, "1. Classification of Myopic Maculopathy", "myopic_maculopathy_grade"),
            (3, "3. Prediction of Spherical Equivalent", "spherical_equivalent"),
        ):
            images = [f"mmac_task_{number}_{short}_{i:04}.png" for i in range(1, 6)]
            for image in images:
                photo(root / name / "1. Images" / split / image)
            rows = [f"{image},{i},5{i},male,," for i, image in enumerate(images)]
            table(
                root / name / f"2. Groundtruths/{split}.csv",
                [f"image,{column},age,sex,height,weight", *rows],
            )
        for code, name in (
            ("LC", "1. Lacquer Cracks"),
            ("CNV", "2. CNV, renamed"),
            ("FS", "3. Fuchs Spot"),
        ):
            lesion = root / "2. Segmentation of Myopic Maculopathy Plus Lesions" / name
            images = [f"mmac_task_2_{short}_{code}_{i:04}.png" for i in (1, 2)]
            for image in images:
                photo(lesion / "1. Images" / split / image)
                tiny.save(
                    lesion / "2. Groundtruths" / split / image, 255 * np.eye(8, dtype=np.uint8)
                )
            rows = [f"{image},61,female,160,50,1" for image in images]
            table(
                lesion / f"2. Groundtruths/{split}.csv",
                ["image,age,sex,height,weight,data_center", *rows],
            )
    return root


def three_zips(download):
    for task in list(download.iterdir()):
        shutil.make_archive(task, "zip", task)
        shutil.rmtree(task)
    return download


@pytest.mark.parametrize("packing", [lambda folder: folder, zipped, three_zips])
def test_the_mmac_download_is_imported_as_it_is(download, packing):
    challenge = load(packing(download))
    counts = {
        str(dataset): dataset.truth and dataset.truth.count
        for dataset in Dataset.objects.filter(task__challenge=challenge)
    }
    assert counts == {
        f"{task}/{split}": cases if split != "test" else None
        for task, cases in (("classification", 5), ("segmentation", 6), ("regression", 5))
        for split in ("train", "validation", "test")
    }
    task = challenge.tasks.get(slug="segmentation")
    truth = versions.read_truth(task.rules, task.datasets.get(slug="train").truth)
    assert truth.cases[0].lesion == "Choroidal_Neovascularization"
    assert truth.columns["age"] == ("61",) * 6
    assert truth.answers[0].pixels().sum() == 8


def test_one_task_of_the_download_can_be_imported_alone(download):
    assert [task.slug for task in load(next(download.glob("3.*"))).tasks.all()] == ["regression"]


def test_a_problem_in_the_download_is_settled_by_a_short_yaml(download, tmp_path):
    next(download.rglob("mmac_task_1_val_0002.png")).write_bytes(b"")
    message = refusal(download)
    (spec := tmp_path / "settle.yaml").write_text(message[message.index("preset: mmac") :])
    task = load(download, spec_file=spec).tasks.get(slug="classification")
    assert task.datasets.get(slug="validation").truth.count == 4


def test_the_command_shows_progress_and_exits_2_on_bad_input(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SNELLEN_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "snellen_platform.settings")
    result = snellen("import", folder)
    assert (result.returncode, "Checking grading/test" in result.stderr) == (0, True)
    assert "grading/test (hidden): 20 cases, version 1" in result.stdout
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    result = snellen("import", tmp_path / "other.zip")
    assert (result.returncode, "neither a challenge.yaml nor" in result.stderr) == (2, True)


def with_a_copy_saved_again(folder):
    rng = np.random.default_rng(0)
    for path in sorted(folder.glob("*/*.png")):
        tiny.save(path, fundus.draw(fundus.patient_eyes(rng)[0], rng)[0])
    smaller = cv2.resize(cv2.imread(str(folder / "test/test_007.png")), (200, 200))
    (folder / "train/train_000.png").unlink()
    cv2.imwrite(str(folder / "train/train_000.jpg"), cv2.convertScaleAbs(smaller, alpha=1.1))
    spec = yaml.safe_load((folder / "challenge.yaml").read_text())
    spec["tasks"] = {"grading": spec["tasks"]["grading"]}
    (folder / "challenge.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))


def test_a_hidden_photo_is_found_in_a_public_set_though_it_was_saved_again(folder):
    with_a_copy_saved_again(folder)
    message = refusal(folder)
    assert "1 image resized or saved again from those in grading/test" in message
    assert "train_000 is its test_007" in message
    assert 'exclude: ["train_000"]' in message
    edit(
        folder / "challenge.yaml",
        "access: public",
        "access: public\n        allow_lookalikes: true",
    )
    assert load(folder).tasks.get().datasets.get(slug="train").truth.count == 10
