"""What the upload of a dataset and of a whole challenge have in common."""

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from snellen_evaluator.challenge.survey import Unsound
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.archives import open_zip
from snellen_platform.organising.models import DeliveredFile, Delivery
from snellen_platform.uploads.received import Received
from snellen_platform.work import blobs

# By part, a file's name and its digest.
Stored = Mapping[str, tuple[str, str]]


def store(**files: Received | None) -> Stored:
    """Slow, so it comes before the transaction that calls `keep`."""
    return {part: (file.name, file.store()) for part, file in files.items() if file}


def keep(delivery: Delivery, stored: Stored) -> None:
    """Ready for another check. A part that is not given stays as it was."""
    delivery.problems, delivery.faulty = None, {}
    delivery.save()
    for part, (name, digest) in stored.items():
        delivery.files.update_or_create(part=part, defaults={"name": name[-255:], "blob": digest})


def copied(name: str, digest: str, folder: Path) -> Path:
    """Under its own name, which readers go by and messages show."""
    folder.mkdir(exist_ok=True)
    plain = re.sub(r"[^\w .-]", "_", name)[-60:].strip(". ") or "file"
    with blobs.local(digest) as path:
        return Path(shutil.copyfile(path, folder / plain))


def unpacked(file: DeliveredFile, folder: Path) -> Path:
    folder.mkdir()
    with blobs.local(file.blob) as path, open_zip(path, name=file.name) as archive:
        archive.extract(folder)
    return folder


@contextmanager
def checking(delivery: Delivery) -> Iterator[Path]:
    """A folder to work in. A refusal is noted on the delivery, for its page to show."""
    with blobs.scratch() as scratch:
        try:
            yield scratch
        except InputError as error:
            problems, faulty = _findings(error)
            # The server's folders mean nothing to whoever made the upload.
            problems = [problem.replace(f"{scratch}/", "") for problem in problems]
            Delivery.objects.filter(pk=delivery.pk).update(problems=problems, faulty=faulty)


def _findings(error: InputError) -> tuple[list[str], dict[str, list[str]]]:
    if not isinstance(error, Unsound):
        return str(error).splitlines(), {}
    found = {"/".join(key): problems for key, problems in error.problems.items()}
    lines = [f"{key}: {problem.message}" for key in found for problem in found[key]]
    faulty = {key: sorted({i for problem in found[key] for i in problem.images}) for key in found}
    return lines, {key: images for key, images in faulty.items() if images}
