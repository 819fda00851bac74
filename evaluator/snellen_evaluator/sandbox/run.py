from contextlib import AbstractContextManager
from pathlib import Path

from snellen_evaluator.sandbox.bundle import run_bundle
from snellen_evaluator.sandbox.forms import Form
from snellen_evaluator.sandbox.image import run_image
from snellen_evaluator.sandbox.job import Job, Outcome


def run_model(job: Job, form: Form, path: Path) -> AbstractContextManager[Outcome]:
    """Raises RunFailed if the model is at fault; any other error is the platform's.

    The container is torn down on leaving the context, so that results can be published first.
    """
    return {Form.BUNDLE: run_bundle, Form.IMAGE: run_image}[form](job, path)
