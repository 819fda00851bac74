"""Checks a dataset whole, so that an organiser sees every problem at once."""

import json
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from snellen_evaluator.cases import Size, Truth
from snellen_evaluator.challenge.spec import Access, DatasetSpec
from snellen_evaluator.errors import InputError, Problem, count, some
from snellen_evaluator.files.images import image_id, list_images
from snellen_evaluator.files.lookalikes import copies
from snellen_evaluator.files.photos import Photo, look_at, sketches
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.progress import Track, untracked


@dataclass(frozen=True)
class Survey:
    task: str
    name: str
    access: Access
    # None where it could not be read at all.
    truth: Truth[Any] | None
    photos: Mapping[str, Photo]
    files: Mapping[str, Path]
    problems: Sequence[Problem] = ()
    excluded: Sequence[str] = ()
    discovered: bool = False
    allow_lookalikes: bool = False

    @property
    def labelled(self) -> set[str]:
        return {case.image for case in self.truth.cases} if self.truth else set()

    @property
    def labelled_photos(self) -> dict[str, Photo]:
        return {image: self.photos[image] for image in sorted(self.labelled & self.photos.keys())}

    def __str__(self) -> str:
        return f"{self.task}/{self.name}"


def survey(
    task: str,
    name: str,
    rules: Rules[Any],
    spec: DatasetSpec,
    track: Track = untracked,
    earlier: Sequence[Survey] = (),
) -> Survey:
    """`spec`'s paths are absolute, and its images are folders, which `earlier` ones may share."""
    seen = {each.files[image]: photo for each in earlier for image, photo in each.photos.items()}
    files: dict[str, Path] = {}
    photos: dict[str, Photo] = {}
    problems: list[Problem] = []
    truth = None
    try:
        found = list_images(spec.images, spec.exclude)
        if twice := tuple(image for image, paths in found.items() if len(paths) > 1):
            example = " and ".join(map(str, found[twice[0]][:2]))
            problems.append(_about(twice, "image name", f"used more than once, as by {example}"))
        files = {image: paths[0] for image, paths in found.items()}
        photos = look_at(files, f"Checking {task}/{name}", track, seen)
        if unreadable := tuple(image for image in files if image not in photos):
            problems.append(_about(unreadable, "image", "unreadable"))
        sizes = {image: photo.size for image, photo in photos.items()}
        truth, faults = rules.survey_truth(spec.source(sizes))
        problems += [*faults, *mismatches(truth, files.keys(), sizes)]
        if not truth.cases and not problems:
            problems.append(Problem("It has no cases."))
    except InputError as error:
        problems.append(Problem(str(error)))
    declared = (spec.exclude, spec.discovered, spec.allow_lookalikes)
    return Survey(task, name, spec.access, truth, photos, files, problems, *declared)


def mismatches(
    truth: Truth[Any], present: Set[str], sizes: Mapping[str, Size]
) -> Iterator[Problem]:
    if lacking := tuple(sorted({case.image for case in truth.cases} - present)):
        yield _about(lacking, "label", "without an image")
    misfits = {
        case.image: f"{case.size[1]}x{case.size[0]} against {size[1]}x{size[0]}"
        for case in truth.cases
        if case.size and (size := sizes.get(case.image)) and case.size != size
    }
    if misfits:
        example = next(iter(misfits.values()))
        yield _about(tuple(misfits), "image", f"with a mask of another size, such as {example}")


def _about(images: tuple[str, ...], noun: str, fault: str) -> Problem:
    return Problem(f"{count(len(images), noun)} {fault}: {some(images)}.", images)


class Unsound(InputError):
    def __init__(self, message: str, problems: Mapping[tuple[str, str], Sequence[Problem]]) -> None:
        super().__init__(message)
        # By task and dataset.
        self.problems = problems


def require_sound(surveys: Sequence[Survey], stored: Sequence[Survey] = ()) -> None:
    """Raise one error for all that is wrong in these datasets, between them, or beside `stored`."""
    found = {}
    for dataset in surveys:
        problems = [*dataset.problems, *_unlabelled(dataset, surveys)]
        for other in (*surveys, *stored):
            problems += _overlaps(dataset, other)
        for other in stored:
            problems += _given_away(dataset, other)
        if problems:
            found[dataset.task, dataset.name] = problems
    if found:
        raise Unsound(_explain(surveys, found), found)


def _given_away(dataset: Survey, stored: Survey) -> Iterator[Problem]:
    """Teams may already hold a stored dataset, so by default it is the new one that gives way."""
    yield from _overlaps(
        replace(dataset, access=stored.access), replace(stored, access=dataset.access)
    )
    if theirs := sorted({image for each in _overlaps(stored, dataset) for image in each.images}):
        yield Problem(
            f"To keep those images here, if no team has downloaded {stored}, upload that again "
            f"first, leaving out: {some(theirs, 1000)}."
        )


def _explain(surveys: Sequence[Survey], found: Mapping[tuple[str, str], Sequence[Problem]]) -> str:
    sections = ["The data cannot be used as it is."]
    settled: dict[str, list[str]] = {}
    for dataset in surveys:
        problems = found.get((dataset.task, dataset.name), ())
        images = {image for problem in problems for image in problem.images}
        excluded = sorted(images | set(map(image_id, dataset.excluded)))
        line = f"exclude: {json.dumps(excluded, ensure_ascii=False)}"
        if problems:
            place = f"tasks.{dataset.task}.datasets.{dataset.name}:"
            sections += ["", place, *(f"  - {problem.message}" for problem in problems)]
        if dataset.discovered and excluded:
            settled.setdefault(dataset.task, []).append(f"      {dataset.name}: {{{line}}}")
        elif images:
            sections += ["  To leave those images out, give this dataset:", f"    {line}"]
    if settled:
        sections += ["", "To leave those images out, name a file like this with --challenge:", ""]
        sections += ["preset: mmac", "tasks:"]
        for task, lines in settled.items():
            sections += [f"  {task}:", "    datasets:", *lines]
    return "\n".join(sections)


def _unlabelled(dataset: Survey, surveys: Sequence[Survey]) -> Iterator[Problem]:
    """A table that was cut short would otherwise shrink a test set unnoticed."""
    if dataset.truth is None:
        return
    # Datasets may share one folder of images.
    used = {other.files.get(image) for other in surveys for image in other.labelled}
    explained = {image for problem in dataset.problems for image in problem.images}
    spare = tuple(i for i, path in dataset.files.items() if path not in used and i not in explained)
    if spare:
        yield _about(spare, "image", "without a label")


def _overlaps(shown: Survey, withheld: Survey) -> Iterator[Problem]:
    """What a more open dataset would give away of a more secret one."""
    order = list(Access)
    same_task = shown.task == withheld.task
    if order.index(shown.access) >= order.index(withheld.access):
        return
    if same_task or withheld.access == Access.HIDDEN:
        yield from _copies(shown, withheld)
    if same_task and shown.truth and withheld.truth and shown.truth.patients:
        both = set(shown.truth.patients) & set(withheld.truth.patients or ()) - {""}
        pairs_of = zip(shown.truth.cases, shown.truth.patients, strict=True)
        if images := tuple(case.image for case, patient in pairs_of if patient in both):
            message = f"{count(len(both), 'patient')} also in {withheld}: {some(sorted(both))}."
            yield Problem(message, images)


def _copies(shown: Survey, withheld: Survey) -> Iterator[Problem]:
    def problem(twins: Mapping[str, str], fault: str, remedy: str = "") -> Problem:
        pairs = some(f"{image} is its {twin}" for image, twin in twins.items())
        message = f"{count(len(twins), 'image')} {fault} in {withheld}: {pairs}.{remedy}"
        return Problem(message, tuple(twins))

    ours, theirs = shown.labelled_photos, withheld.labelled_photos
    secret = {photo.fingerprint: image for image, photo in theirs.items()}
    same = {image: secret[p.fingerprint] for image, p in ours.items() if p.fingerprint in secret}
    if same:
        yield problem(same, "with the same pixels as")
    if shown.allow_lookalikes or withheld.allow_lookalikes:
        return
    found = copies(sketches(ours), sketches(theirs))
    if alike := {image: twins[0] for image, twins in found.items() if image not in same}:
        remedy = " If these are different photos after all, allow lookalikes."
        yield problem(alike, "resized or saved again from those", remedy)
