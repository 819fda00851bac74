"""Writes a dataset's immutable versions, and reads them back."""

import base64
import hashlib
import json
import shutil
import threading
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from snellen_evaluator.cases import Case, Truth
from snellen_evaluator.challenge.survey import Survey
from snellen_evaluator.files.photos import Photo
from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.progress import Track
from snellen_evaluator.sandbox.photos import Photos
from snellen_platform.challenges.models import Dataset, ImageSet, TruthVersion
from snellen_platform.work import blobs


def store_images(survey: Survey, track: Track) -> ImageSet:
    """Stores the files. The row is not yet saved."""
    names = {image: image + survey.files[image].suffix.lower() for image in sorted(survey.labelled)}

    def write(path: Path) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            for image in track(names, f"Storing {survey.task}/{survey.name}", len(names)):
                # A bare ZipInfo has a fixed date, so equal images give an equal zip.
                entry = zipfile.ZipInfo(names[image])
                entry.external_attr = 0o644 << 16
                with survey.files[image].open("rb") as source, archive.open(entry, "w") as target:
                    shutil.copyfileobj(source, target, 1 << 20)

    def described(photo: Photo) -> dict[str, Any]:
        return vars(photo) | {"sketch": base64.b64encode(photo.sketch).decode()}

    index = {image: {"file": n, **described(survey.photos[image])} for image, n in names.items()}
    return ImageSet(archive=blobs.put_written(write), index=_put_json(index), count=len(names))


def store_truth(rules: Rules[Any], truth: Truth[Any], images: ImageSet) -> TruthVersion:
    """Stores the files. The row is not yet saved."""
    cases = _put_json(
        {
            "cases": [[case.image, case.lesion, case.size] for case in truth.cases],
            "columns": dict(truth.columns),
        }
    )
    answers = store_answers(rules, truth.answers, truth.cases)
    version = TruthVersion(images=images, cases=cases, answers=answers, count=len(truth.cases))
    version.digest = content_digest(version)
    version.note = truth.target and f"Labels from the column “{truth.target}”."
    return version


def content_digest(version: TruthVersion) -> str:
    parts = f"{version.images.archive}{version.cases}{version.answers}"
    return hashlib.sha256(parts.encode()).hexdigest()


def add_version(dataset: Dataset, version: TruthVersion) -> None:
    """Save what `store_truth` gave, and put it in force."""
    images = version.images
    version.images, _ = ImageSet.objects.get_or_create(
        archive=images.archive, defaults={"index": images.index, "count": images.count}
    )
    version.dataset, version.number = dataset, dataset.versions.count() + 1
    version.save()
    dataset.truth = version
    dataset.save(update_fields=["truth"])


def store_answers(rules: Rules[Any], answers: Any, cases: Sequence[Case]) -> str:
    return blobs.put_written(lambda path: rules.write(answers, cases, path), rules.suffix)


def read_answers(rules: Rules[Any], digest: str, cases: Sequence[Case], *, name: str = "") -> Any:
    with blobs.local(digest) as path:
        return rules.read(path, cases, name=name)


def read_truth(rules: Rules[Any], version: TruthVersion) -> Truth[Any]:
    return _truth(rules.model_dump_json(), version.cases, version.answers)


@lru_cache(maxsize=8)
def _truth(rules_json: str, cases: str, answers: str) -> Truth[Any]:
    rules, unanswered = parse_rules(json.loads(rules_json)), cases_of(cases)
    return replace(unanswered, answers=read_answers(rules, answers, unanswered.cases))


@lru_cache(maxsize=16)
def cases_of(digest: str) -> Truth[Any]:
    """A truth without its answers, which is all that running a model takes."""
    stored = _get_json(digest)
    cases = tuple(
        Case(image, lesion, size and tuple(size)) for image, lesion, size in stored["cases"]
    )
    return Truth(cases, None, {name: tuple(cells) for name, cells in stored["columns"].items()})


def summary(rules: Rules[Any], version: TruthVersion) -> dict[str, dict[str, int | str]]:
    """The labels in a few figures, by lesion where there are lesions."""

    def make() -> bytes:
        truth, rows = read_truth(rules, version), dict[str, list[int]]()
        for row, case in enumerate(truth.cases):
            rows.setdefault(case.lesion.replace("_", " "), []).append(row)
        found = {
            lesion: {"Cases": len(own), **rules.summarise(rules.take(truth.answers, own))}
            for lesion, own in sorted(rows.items())
        }
        return json.dumps(found).encode()

    return dict(json.loads(blobs.derived(("labels", version.digest, rules.model_dump()), make)))


def photo_index(images: ImageSet) -> dict[str, Photo]:
    return {
        image: Photo(tuple(entry["size"]), entry["fingerprint"], base64.b64decode(entry["sketch"]))
        for image, entry in _index(images.index).items()
    }


@contextmanager
def open_photos(images: ImageSet) -> Iterator[Photos]:
    """The archive is opened on the first read. A worker with cached frames never makes one."""
    index, lock = _index(images.index), threading.Lock()
    opened: list[zipfile.ZipFile] = []
    with ExitStack() as stack:

        def read(image: str) -> bytes:
            with lock:
                if not opened:
                    path = stack.enter_context(blobs.local(images.archive))
                    opened.append(stack.enter_context(zipfile.ZipFile(path)))
                return opened[0].read(index[image]["file"])

        sizes = {image: tuple(entry["size"]) for image, entry in index.items()}
        yield Photos(images.archive, images.secret, sizes, read)


@lru_cache(maxsize=16)
def _index(digest: str) -> Mapping[str, Any]:
    return dict(_get_json(digest))


def _put_json(value: object) -> str:
    return blobs.put_written(lambda path: path.write_text(json.dumps(value, sort_keys=True)))


def _get_json(digest: str) -> Any:
    with blobs.open_blob(digest) as file:
        return json.load(file)
