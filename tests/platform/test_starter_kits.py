import io
import json
import re
import shlex
import subprocess
import sys
import zipfile
from importlib.metadata import version

import pytest
from django.urls import reverse

from snellen_platform.challenges.models import Dataset
from snellen_platform.demo.packing import write_python_image

from tests.platform.calls import CHALLENGE, caller

pytestmark = pytest.mark.once

TASKS = ["grading", "lesions", "refraction"]


def fetch(world, task, user):
    return world.client(user).get(reverse("starter-kit", args=["tiny", task]))


def unpacked(world, task):
    reply, folder = fetch(world, task, world.member), world.path("kit")
    zipfile.ZipFile(io.BytesIO(reply.getvalue())).extractall(folder)
    return folder / f"tiny-{task}-kit"


def check(kit, submission="bundle.zip"):
    """The README's own line."""
    line = re.search(r"^    snellen (check .*)", (kit / "README.md").read_text(), re.M)[1]
    arguments = shlex.split(line.replace("bundle.zip", submission))
    command = [sys.executable, "-m", "snellen_platform", *arguments, "--json"]
    done = subprocess.run(command, cwd=kit, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("task", TASKS)
def test_a_kit_passes_its_own_check_and_is_scored_by_the_server(world, engine, task):
    kit = unpacked(world, task)
    result = check(kit)
    assert result["cases"] == 8
    assert result["entries"][0]["metrics"]["score"]["value"] is not None
    submission = world.submit(world.member, kit / "bundle.zip", task)
    world.work(engine)
    submission.refresh_from_db()
    assert submission.run.state == "finished"


def test_the_files_that_the_dockerfile_copies_answer_as_the_bundle_does(world, engine):
    kit = unpacked(world, "grading")
    assert "COPY bundle/ entrypoint.py /app/" in (kit / "Dockerfile").read_text()
    copied = [*(kit / "bundle").iterdir(), kit / "entrypoint.py"]
    write_python_image(kit / "bundle.tar", {path.name: path.read_bytes() for path in copied})
    assert check(kit, "bundle.tar")["entries"] == check(kit)["entries"]


def test_the_sample_has_real_labels_and_only_the_allowed_patient_fields(world):
    sample = unpacked(world, "grading") / "sample"
    rows = [line.split(",") for line in (sample / "truth.csv").read_text().splitlines()[1:]]
    assert [int(grade) for _, grade in rows] == [int(image[-3:]) % 3 for image, _ in rows]
    assert sorted(path.stem for path in (sample / "images").iterdir()) == [row[0] for row in rows]
    assert (sample / "patients.csv").read_text().startswith("image,age,sex\ntrain_000,40,female")


@pytest.mark.parametrize("task", TASKS)
def test_where_labels_are_withheld_the_sample_has_made_up_ones(world, task):
    Dataset.objects.filter(slug="train").update(access="images")
    kit = unpacked(world, task)
    [truth] = (kit / "sample").glob("truth.*")
    made_up = truth.read_bytes()
    assert "made-up labels" in (kit / "README.md").read_text()
    Dataset.objects.filter(slug="train").update(access="public")
    assert (unpacked(world, task) / "sample" / truth.name).read_bytes() != made_up


def test_with_only_hidden_data_there_is_no_sample(world):
    Dataset.objects.update(access="hidden")
    kit = unpacked(world, "grading")
    assert not (kit / "sample").exists()
    assert "All images of this task are hidden" in (kit / "README.md").read_text()


def test_the_package_list_is_the_runtimes_or_says_that_it_is_not(world, settings):
    listed = (unpacked(world, "grading") / "packages.txt").read_text()
    assert f"\nnumpy=={version('numpy')}\n" in listed
    settings.SNELLEN_RUNTIME_IMAGE = "runtime:2"
    listed = (unpacked(world, "grading") / "packages.txt").read_text()
    assert "the image runtime:2" in listed
    assert "numpy" not in listed


def test_a_kit_is_for_those_who_may_download_data(world):
    by_token = f"{CHALLENGE}/tasks/grading/kit"
    assert caller(world.member).get(by_token)["Content-Type"] == "application/zip"
    assert caller(world.stranger).get(by_token).status_code == 404
    assert fetch(world, "grading", world.stranger).status_code == 404
    world.challenge.terms = "New terms"
    world.challenge.save()
    assert fetch(world, "grading", world.member).status_code == 404
    assert fetch(world, "grading", world.organiser).status_code == 200
