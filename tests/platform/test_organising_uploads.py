import shutil

import pytest
from django.urls import reverse

from snellen_platform.challenges.models import Challenge
from snellen_platform.organising.models import Delivery

from tests import tiny
from tests.platform.delivering import cases, send, upload
from tests.platform.test_import import download  # noqa: F401


def test_the_preset_makes_three_tasks_that_wait_for_data(root):
    form = {"preset-title": "MMAC again", "preset-slug": "Again"}
    assert "9 datasets have no data yet" in send(root, reverse("create"), **form).text
    assert Challenge.objects.get(slug="again").acts.get().user.username == "root"
    assert "already a challenge" in send(root, reverse("create"), **form).text


def test_only_an_administrator_creates(world):
    form = {"preset-title": "Mine", "preset-slug": "mine"}
    assert world.client(world.organiser).post(reverse("create"), form).status_code == 404


def test_a_faulty_zip_shows_every_problem_and_is_settled_without_a_second_upload(root, folder):
    (folder / "test" / "test_003.png").write_bytes(b"not a photo")
    shutil.copy(folder / "test" / "test_005.png", folder / "train" / "train_001.png")
    page = send(root, reverse("create"), archive=folder, slug="renamed")
    assert "1 image unreadable: test_003" in page.text
    assert "train_001 is its test_005" in page.text
    assert not Challenge.objects.exists()
    send(root, page.request["PATH_INFO"], leave_out="", slug="renamed")
    assert Challenge.objects.get().slug == "renamed"
    assert (cases("grading", "train"), cases("grading", "test")) == (9, 19)
    assert not Delivery.objects.exists()


def test_a_zip_of_the_mmac_download_is_recognised(root, download):  # noqa: F811
    next(download.rglob("mmac_task_1_val_0002.png")).write_bytes(b"")
    page = send(root, reverse("create"), archive=download)
    assert "unreadable: mmac_task_1_val_0002" in page.text
    send(root, page.request["PATH_INFO"], leave_out="", slug="")
    assert (cases("classification", "train"), cases("classification", "validation")) == (5, 4)


@pytest.mark.parametrize("outside", ["{folder}/train.csv", "../../train.csv"])
def test_an_uploaded_spec_cannot_name_the_servers_files(root, folder, outside):
    spec = tiny.SPEC.replace("train.csv", outside.format(folder=folder))
    (folder / "challenge.yaml").write_text(spec)
    for form in ({"archive": folder}, {"spec": folder / "challenge.yaml"}):
        assert "lies outside the upload" in send(root, reverse("create"), **form).text
    assert not Challenge.objects.exists()


def test_tables_and_masks_fill_their_datasets(root, empty, folder):
    upload(root, folder, "test")
    url = reverse("organise-dataset", args=["empty", "lesions", "test"])
    files = {"images": folder / "test", "truth": folder / "test-masks"}
    send(root, url, table=folder / "test.csv", **files)
    assert (cases("grading", "test"), cases("lesions", "test")) == (20, 40)
    assert "Uploaded lesions/test: 40 cases" in Challenge.objects.get().acts.last().text


@pytest.mark.parametrize(("first", "second"), [("train", "test"), ("test", "train")])
def test_an_upload_is_checked_against_the_stored_datasets(root, empty, folder, first, second):
    shutil.copy(folder / first / f"{first}_000.png", folder / second / f"{second}_009.png")
    table = folder / f"{second}.csv"
    table.write_text(table.read_text().replace(f"{second}-p1,", f"{first}-p1,"))
    upload(root, folder, first)
    page = upload(root, folder, second)
    assert f"{second}_009 is its {first}_000" in page.text
    assert "1 patient also in" in page.text
    assert cases("grading", second) is None
    send(root, page.request["PATH_INFO"], leave_out="", target_column="grade")
    assert cases("grading", second) == tiny.CASES[second] - 3


def test_one_file_of_a_failed_upload_is_replaced_alone(root, empty, folder):
    (short := folder / "short.csv").write_text("image,grade\ntest_000.png,7\n")
    page = upload(root, folder, "test", truth=short)
    assert "short.csv" in page.text
    assert "19 images without a label" in page.text
    send(root, page.request["PATH_INFO"], truth=folder / "test.csv", target_column="grade")
    assert cases("grading", "test") == 20


def test_what_is_not_a_zip_is_named(root, empty, folder):
    assert "test.csv is not a zip" in upload(root, folder, "test", images=folder / "test.csv").text
    assert "holds neither" in send(root, reverse("create"), archive=folder / "test").text


def test_images_that_entries_ran_on_cannot_be_replaced(world):
    world.submit_grades(world.member)
    url = reverse("organise-dataset", args=["tiny", "grading", "validation"])
    files = {"images": world.folder / "train", "truth": world.folder / "train.csv"}
    assert "so they stay" in send(world.client(world.organiser), url, **files).text
    assert cases("grading", "validation") == 12
