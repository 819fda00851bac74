"""A challenge of one's own, from the browser alone: written, corrected and deleted."""

import re
from html import unescape

import numpy as np
import pytest
from django.urls import reverse

from snellen_evaluator.challenge.locate import locate
from snellen_platform.accounts.models import User
from snellen_platform.challenges import versions
from snellen_platform.challenges.importing import import_challenge
from snellen_platform.challenges.models import Challenge, ImageSet, Task
from snellen_platform.organising.views.uploading import EXAMPLE
from snellen_platform.work import blobs

from tests import tiny
from tests.platform import ensembling, reading
from tests.platform.calls import CHALLENGE, caller
from tests.platform.delivering import cases, send, upload


def edit_rules(client, slug, task, old, new):
    address = reverse("organise-task", args=[slug, task])
    shown = re.search(r'name="rules".*?>(.*?)</textarea>', client.get(address).text, re.S)[1]
    assert old in unescape(shown)
    return client.post(address, {"rules": unescape(shown).replace(old, new)}, follow=True).text


def test_the_example_on_the_page_makes_a_challenge(root):
    assert "my-challenge" in root.get("/new/").text
    assert root.post("/new/", {"own-text": EXAMPLE}).url == "/c/my-challenge/organise/"
    assert [task.datasets.count() for task in Task.objects.all()] == [3, 3]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("{access: hidden}", "{images: /etc, truth: /etc/passwd}", "Leave out images, truth"),
        ("ranking: [qwk]", "ranking: [qwk", "line 8"),
        ("My challenge", '"a\\0"', "line 2: text cannot hold a NUL"),
        ("ranking: [qwk]", "ranking: [dice]", "no such metric"),
    ],
)
def test_a_fault_is_named_and_the_text_is_kept(root, old, new, said):
    page = root.post("/new/", {"own-text": EXAMPLE.replace(old, new)}).text
    assert said in page
    assert new in unescape(page)
    assert not Challenge.objects.exists()


def test_a_bare_key_is_a_hidden_dataset(root):
    root.post("/new/", {"own-text": EXAMPLE.replace("test: {access: hidden}", "test:")})
    assert Task.objects.first().datasets.get(slug="test").hidden


def test_a_rule_that_an_upload_asks_for_can_be_set_and_then_stays(root, empty, folder):
    (folder / "test-masks/Spot/test_003.png").unlink()
    address = reverse("organise-dataset", args=["empty", "lesions", "test"])
    page = send(root, address, images=folder / "test", truth=folder / "test-masks")
    assert "absent_masks" in page.text
    edit_rules(root, "empty", "lesions", "absent_masks: null", "absent_masks: empty")
    assert send(root, address, exclude="").context["labels"]["Spot"]["With the lesion"] == 19
    assert "were read by absent_masks" in edit_rules(root, "empty", "lesions", ": empty", ": skip")
    edit_rules(root, "empty", "lesions", "{dsc: 1.0}", "[nsd]")
    rules = Task.objects.get(slug="lesions").rules
    assert (rules.absent_masks, rules.ranking) == ("empty", {"nsd": 1})


def test_rules_stay_once_there_is_an_entry(world):
    rules = {"kind": "classification", "labels": {0: "None", 1: "Mild", 2: "Severe"}}

    def put(**more):
        address, body = f"{CHALLENGE}/tasks/grading/rules", {"rules": rules | more}
        return caller(world.organiser).put(address, body, "application/json")

    assert "not a rule" in put(title="x").json()["message"]
    assert put(ranking=["qwk"]).json()["tasks"][0]["rules"]["ranking"] == {"qwk": 1}
    assert world.submit_grades(world.member).run.entry.score.value == 1
    assert "so they stay" in put(ranking=["f1"]).json()["message"]


def test_the_page_says_which_labels_were_read(root, empty, folder):
    page = upload(root, folder, "test").text
    assert "Labels from the column “grade”" in page
    assert re.search(r"Grade 2\D+6", page)


def test_a_public_set_that_came_first_is_offered_as_the_one_to_change(root, empty, folder):
    (folder / "train/train_004.png").write_bytes((folder / "test/test_001.png").read_bytes())
    upload(root, folder, "train")
    assert "upload that again first, leaving out: train_004." in upload(root, folder, "test").text
    upload(root, folder, "train", exclude="train_004")
    upload(root, folder, "test")
    assert (cases("grading", "train"), cases("grading", "test")) == (9, 20)


def test_an_administrator_deletes_a_challenge_whole_and_no_other(world, tmp_path):
    other = tiny.write_challenge(tmp_path / "other", cases=tiny.CASES | {"test": 5})
    import_challenge(locate(other, tmp_path).model_copy(update={"slug": "other"}))
    theirs = {each.archive for each in ImageSet.objects.exclude(count=20)}
    hidden = world.round(phase="test").dataset.truth.images.archive
    ensembling.build(world, ensembling.three_teams(world))
    reading.grade(reading.open_study(world), reading.new_reader(world))
    world.submit(world.member, tiny.bundle(world.path("m.zip"), "0"))
    address, boss = "/c/tiny/organise/delete/", world.client(User.objects.create_superuser("boss"))

    assert world.client(world.organiser).post(address, {"confirm": "tiny"}).status_code == 404
    assert "Nothing was deleted" in boss.post(address, {"confirm": "other"}, follow=True).text
    assert boss.post(address, {"confirm": "tiny"}).url == "/"
    assert [each.slug for each in Challenge.objects.all()] == ["other"]
    assert hidden not in blobs.named()
    assert theirs <= blobs.named()


def test_a_public_set_gives_only_the_allowed_columns_and_numbers_its_patients_afresh(world):
    table = world.client(world.member).get("/c/tiny/data/grading/train/cases.csv").getvalue()
    assert table.decode().splitlines()[:4] == [
        "image,patient,age,sex",
        "train_000,p1,40,female",
        "train_001,p1,40,female",
        "train_002,p2,41,male",
    ]


def test_labels_that_were_read_by_rules_that_have_since_changed_are_not_stored(
    root, empty, folder, monkeypatch
):
    def store_late(*arguments):
        edit_rules(root, "empty", "grading", "'2': ''", "'7': ''")
        return store(*arguments)

    store = versions.store_images
    monkeypatch.setattr(versions, "store_images", store_late)
    assert "rules changed during the check" in upload(root, folder, "test").text
    assert cases("grading", "test") is None


def test_a_dataset_that_allows_lookalikes_does_so_for_later_uploads(root, empty, folder):
    photo = np.random.default_rng(0).integers(200, size=(64, 64, 3), dtype=np.uint8)
    tiny.save(folder / "test/test_000.png", photo)
    tiny.save(folder / "train/train_000.png", photo + 5)
    upload(root, folder, "test")
    assert "train_000 is its test_000" in upload(root, folder, "train").text
    upload(root, folder, "test", allow_lookalikes="on")
    upload(root, folder, "train")
    assert cases("grading", "train") == 10
