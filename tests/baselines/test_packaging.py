import json
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version

import numpy as np
import pytest

from snellen_baselines.packaging import package_bundle, package_context
from snellen_baselines.prediction import predict
from snellen_evaluator.challenge.survey import survey
from snellen_evaluator.errors import InputError

from tests.baselines.toys import RULES, dataset

# Asks as MMAC did, in a Python that has neither Snellen nor a network.
ASK = """
import json, socket, sys
import cv2, numpy
sys.modules.update(snellen_baselines=None, snellen_evaluator=None, snellen_platform=None)
socket.socket.connect = None
sys.path.insert(0, ".")
from model import model
asked = model()
asked.load(".")
questions = json.loads(sys.argv[1])
numpy.save("answers.npy", [asked.predict(cv2.imread(p, 1), *rest, {}) for p, *rest in questions])
"""


@pytest.mark.parametrize("kind", RULES)
def test_a_bundle_answers_as_predict_does_without_snellen(kind, run_of, unseen, tmp_path):
    rules, folder = RULES[kind], tmp_path / "bundle"
    package_bundle(run_of(kind), tmp_path / "bundle.zip")
    shutil.unpack_archive(tmp_path / "bundle.zip", folder)
    found = survey("task", "test", rules, dataset(kind, unseen))
    cases = found.truth.cases
    questions = [[str(found.files[c.image]), *filter(None, [c.lesion])] for c in cases]
    subprocess.run([sys.executable, "-c", ASK, json.dumps(questions)], cwd=folder, check=True)

    predict(run_of(kind), unseen / "images", out := tmp_path / f"answers{rules.suffix}")
    packaged = rules.tally(found.truth, rules.from_returns(np.load(folder / "answers.npy"), cases))
    for key, predicted in rules.tally(found.truth, rules.read(out, cases)).items():
        np.testing.assert_allclose(packaged[key], predicted, rtol=0.01, atol=0.01, err_msg=key)


def test_a_build_context_is_the_bundle_with_an_entry_point_and_pins(run_of, tmp_path):
    package_bundle(run_of("regression"), tmp_path / "bundle.zip")
    package_context(run_of("regression"), context := tmp_path / "context")
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        assert all((context / name).read_bytes() == bundle.read(name) for name in bundle.namelist())
    assert "/model/entrypoint.py" in (context / "Dockerfile").read_text()
    assert (context / "entrypoint.py").is_file()
    assert f"timm=={version('timm')}" in (context / "requirements.txt").read_text().split()
    with pytest.raises(InputError, match="in use"):
        package_context(run_of("regression"), context)


def test_a_bundle_must_be_called_a_zip(run_of, tmp_path):
    with pytest.raises(InputError, match=r"ending in \.zip"):
        package_bundle(run_of("regression"), tmp_path)
