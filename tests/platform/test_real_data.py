"""Real photos and real predictions, through the browser, the queue and containers."""

import csv
import json

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from sklearn import metrics

from snellen_evaluator.challenge.locate import locate
from snellen_platform.accounts.models import User
from snellen_platform.challenges.access import viewer_of
from snellen_platform.challenges.importing import import_challenge
from snellen_platform.challenges.models import Round
from snellen_platform.demo.packing import write_bundle, write_python_image
from snellen_platform.leaderboards.models import Entry
from snellen_platform.submissions import scoring
from snellen_platform.submissions.admission import admit
from snellen_platform.teams.joining import found_team

from tests import tiny
from tests.platform.site import environment, snellen
from tests.shared_data import DATA, needs_data

pytestmark = [pytest.mark.once, needs_data]

GRADED = DATA / "idrid-grading/1. Original Images/b. Testing Set"
GRADES = DATA / "idrid-grading/2. Groundtruths/b. IDRiD_Disease Grading_Testing Labels.csv"
MARKED = DATA / "idrid-lesions/1. Original Images/b. Testing Set"
MASKS = DATA / "idrid-lesions/2. All Segmentation Groundtruths/b. Testing Set"
LESIONS = {"Haemorrhages": "HE", "Hard_Exudates": "EX", "Soft_Exudates": "SE"}
IDRID = {
    "slug": "idrid",
    "title": "IDRiD",
    "approve_teams": False,
    "tasks": {
        "grading": {
            "kind": "classification",
            "labels": [0, 1, 2, 3, 4],
            "datasets": {"test": {"images": str(GRADED), "truth": str(GRADES)}},
        },
        "lesions": {
            "kind": "segmentation",
            "lesions": list(LESIONS),
            "absent_masks": "empty",
            "datasets": {"test": {"images": str(MARKED), "truth": str(MASKS)}},
        },
    },
}
MODEL = b"""
import numpy as np
class model:
    def load(self, dir_path): pass
    def predict(self, image, *rest):
        green = image[:, :, 1].astype(int)
        local = green - np.roll(green, 9, 0)
        if len(rest) == 1:
            return min(4, int((abs(local) > 12).sum()) // 9000)
        marked = {"Haemorrhages": local < -15, "Hard_Exudates": local > 22}
        return 255 * marked.get(rest[0], local > 150)
"""


def direct_model():
    exec(MODEL, namespace := {})
    return namespace["model"]()


def direct_grading():
    rows = list(csv.DictReader(GRADES.read_text().splitlines()))
    truth = [int(row["Retinopathy grade"]) for row in rows]
    photos = (cv2.imread(str(GRADED / f"{row['Image name']}.jpg"), 1) for row in rows)
    answers = [direct_model().predict(photo, {}) for photo in photos]
    assert len(set(answers)) > 2
    tables = metrics.multilabel_confusion_matrix(truth, answers)
    values = {
        "qwk": metrics.cohen_kappa_score(truth, answers, weights="quadratic"),
        "f1": metrics.f1_score(truth, answers, average="macro"),
        "specificity": np.mean(tables[:, 0, 0] / tables[:, 0].sum(axis=1)),
    }
    sensitivity = metrics.recall_score(truth, answers, average="macro")
    return values | {"score": np.mean(list(values.values())), "sensitivity": sensitivity}


def direct_lesions():
    def dsc(photo, lesion):
        answer = direct_model().predict(cv2.imread(str(photo), 1), lesion, {}) > 0
        path = next(MASKS.glob(f"*/{photo.stem}_{LESIONS[lesion]}.tif"), None)
        truth = np.array(Image.open(path).convert("RGB")).any(axis=2) if path else answer & False
        both = truth.sum() + answer.sum()
        return 2 * (truth & answer).sum() / both if both else 1

    values = {f"dsc/{x}": np.mean([dsc(photo, x) for photo in MARKED.iterdir()]) for x in LESIONS}
    return values | {"score": np.mean(list(values.values()))}


def test_a_newcomers_bundle_and_image_score_on_idrid_what_they_do_directly(
    engine, serve, browser, tmp_path
):
    (tmp_path / "challenge.yaml").write_text(json.dumps(IDRID))
    imported = snellen("import", tmp_path, env=environment())
    assert imported.returncode == 0, imported.stderr
    page = serve().page(browser)
    page.goto("/c/idrid/")
    page.get_by_role("link", name="Sign up").click()
    page.fill("[name=username]", "newcomer")
    page.fill("[name=password1]", "a long pass phrase")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Join").first.click()
    page.get_by_label("Team name").fill("Newcomers")
    page.get_by_role("button", name="Join").click()
    uploads = [
        write_bundle(tmp_path / "bundle.zip", {"model.py": MODEL}),
        write_python_image(tmp_path / "image.tar", {"model.py": MODEL}),
    ]
    for number, expected in enumerate((direct_grading(), direct_lesions())):
        for upload in uploads:
            page.goto("/c/idrid/")
            page.get_by_role("link", name="Submit", exact=True).nth(number).click()
            page.set_input_files("[type=file]", upload)
            page.get_by_role("button", name="Upload").click()
            expect(page.locator(".headline")).to_contain_text(
                f"{expected['score']:.3f}", timeout=180_000
            )
            stored = Entry.objects.latest("pk").score.metrics
            assert {key: stored[key]["value"] for key in expected} == pytest.approx(
                expected, abs=1e-12
            )
        page.goto(Round.objects.all()[number].get_absolute_url())
        expect(page.locator("td.score")).to_contain_text(f"{expected['score']:.3f}")


def test_mmacs_nine_prediction_files_score_as_published(db, tmp_path):
    source = DATA / "mmac-task1"
    # The labels are real. A prediction file needs no photo, so these only stand in.
    for row in csv.DictReader((source / "truth.csv").read_text().splitlines()):
        tiny.save(tmp_path / "images" / row["image"], np.zeros((2, 2, 3), np.uint8))
    validation = {"images": "images", "truth": str(source / "truth.csv")}
    spec = {"preset": "mmac", "approve_teams": False}
    spec["tasks"] = {"classification": {"datasets": {"validation": validation}}}
    (tmp_path / "challenge.yaml").write_text(json.dumps(spec))
    challenge = import_challenge(locate(tmp_path, tmp_path))
    rows = list(csv.DictReader((source / "expected.csv").read_text().splitlines()))
    assert len(rows) == 9
    for row in rows:
        name = f"{row.pop('entry')}.csv"
        (tmp_path / name).write_bytes((source / "predictions" / name).read_bytes())
        user = User.objects.create_user(name)
        found_team(viewer_of(user, challenge.slug), name, accepts_terms=True)
        viewer = viewer_of(user, challenge.slug)
        admit(viewer, viewer.round("classification", "validation"), tmp_path / name, file_name=name)
        scoring.do(scoring.claim())
        stored = Entry.objects.latest("pk").score.metrics
        for key, value in row.items():
            assert stored[key]["value"] == pytest.approx(float(value), abs=1e-9)
