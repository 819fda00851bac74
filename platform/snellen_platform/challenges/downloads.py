"""What a team may take home of a dataset."""

import csv
import io
from collections.abc import Callable
from typing import IO

from snellen_evaluator.challenge.spec import Access
from snellen_platform.challenges.models import Dataset, TruthVersion
from snellen_platform.challenges.versions import cases_of
from snellen_platform.work import blobs


def files_of(dataset: Dataset) -> dict[str, Callable[[], IO[bytes]]]:
    """By name, each with its opener."""
    version = dataset.truth
    if version is None or dataset.hidden:
        return {}
    files = {
        "images.zip": lambda: blobs.open_blob(version.images.archive),
        "cases.csv": lambda: _case_table(dataset, version),
    }
    if dataset.access == Access.PUBLIC:
        files[f"truth{dataset.task.rules.suffix}"] = lambda: blobs.open_blob(version.answers)
    return files


def _case_table(dataset: Dataset, version: TruthVersion) -> IO[bytes]:
    """Any other column might give away a label, or who a patient is."""
    truth = cases_of(version.cases)
    columns = {"image": tuple(case.image for case in truth.cases)}
    if any(case.lesion for case in truth.cases):
        columns["lesion"] = tuple(case.lesion for case in truth.cases)
    if dataset.access == Access.PUBLIC and truth.patients:
        # Numbered afresh, so that a team can still split by patient.
        numbers = {patient: f"p{n}" for n, patient in enumerate(dict.fromkeys(truth.patients), 1)}
        columns["patient"] = tuple(patient and numbers[patient] for patient in truth.patients)
    told = dataset.task.patient_fields
    columns |= {name: cells for name, cells in truth.columns.items() if name in told}
    text = io.StringIO()
    csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    return io.BytesIO(text.getvalue().encode())
