"""From folders of masks to cases: a truth's own, or the answers to those of a truth."""

import zipfile
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import numpy as np

from snellen_evaluator.cases import Case, Size, Truth, TruthSource
from snellen_evaluator.errors import InputError, Problem, count, refuse, some
from snellen_evaluator.files.images import image_id
from snellen_evaluator.files.mask_sets import (
    MaskFile,
    by_lesion,
    image_ids,
    lesion_name,
    open_masks,
)
from snellen_evaluator.files.masks import Mask
from snellen_evaluator.files.patient_fields import PatientFields

Masks = Sequence[Mask]
AbsentMasks = Literal["empty", "skip"] | None
Key = tuple[str, str]  # An image and a lesion.

# What the one lesion of a folder without sub-folders is called.
UNNAMED_LESION = "foreground"


def find_lesions(path: Path | Mapping[str, Path]) -> list[str]:
    if not isinstance(path, Path):
        return list(path)
    with open_masks(path) as files:
        folders = sorted({file.path.parent for file in files})
    if len(folders) > 1 or (folders and folders[0].parts and path.is_dir()):
        return list(dict.fromkeys(lesion_name(folder.name) for folder in folders if folder.name))
    return [UNNAMED_LESION]


def survey_masks(
    source: TruthSource, lesions: Sequence[str], absent: AbsentMasks
) -> tuple[Truth[Masks], list[Problem]]:
    fields = PatientFields.read(source)
    excluded = {image_id(name) for name in source.exclude}
    masks: dict[Key, Mask] = {}
    with ExitStack() as stack:
        groups = _truth_files(source.path, lesions, stack)
        # A name that two lesions' folders share is an id, whatever it ends with.
        stems = Counter(stem for files in groups.values() for stem in {f.stem for f in files})
        known = {*(source.images or ()), *fields.images, *(s for s, n in stems.items() if n > 1)}
        found, problems = index_masks(groups, known | excluded, excluded)
        for key, file in found.items():
            try:
                masks[key] = file.decode()
            except InputError as error:
                problems.append(Problem(str(error), key[:1]))
    sizes = {image: size for image, size in (source.images or {}).items() if image not in excluded}
    for (image, lesion), mask in masks.items():
        if mask.size != (size := sizes.setdefault(image, mask.size)):
            other = "its image" if image in (source.images or ()) else "another mask of its image"
            fault = f"is {mask.size[1]}x{mask.size[0]} pixels, but {other} is {size[1]}x{size[0]}"
            problems.append(Problem(f"{found[image, lesion].name} {fault}.", (image,)))
    faulty = {image for problem in problems for image in problem.images}
    sizes = {image: size for image, size in sizes.items() if image not in faulty}
    masks = {key: mask for key, mask in masks.items() if key[0] in sizes}
    if absent == "empty":
        blank = {size: Mask.of(np.zeros(size, np.bool_)) for size in set(sizes.values())}
        masks = {
            (i, lesion): blank[size] for i, size in sizes.items() for lesion in lesions
        } | masks
    elif absent is None:
        problems += _undeclared_absences(masks, sizes, lesions)
    cases = tuple(Case(*key, masks[key].size) for key in sorted(masks))
    answers = tuple(masks[case.image, case.lesion] for case in cases)
    return Truth(cases, answers, fields.columns(cases)), problems + fields.problems


def _truth_files(
    path: Path | Mapping[str, Path], lesions: Sequence[str], stack: ExitStack
) -> dict[str, list[MaskFile]]:
    if isinstance(path, Path):
        groups, loose = by_lesion(stack.enter_context(open_masks(path)), lesions)
        if len(lesions) == 1 and not groups and len({file.path.parent for file in loose}) == 1:
            groups = {lesions[0]: loose}
    elif unknown := [lesion for lesion in path if lesion not in lesions]:
        raise InputError(f"{some(unknown)}: not among the task's lesions ({some(lesions)}).")
    else:
        groups = {lesion: stack.enter_context(open_masks(path[lesion])) for lesion in path}
    if missing := [lesion for lesion in lesions if not groups.get(lesion)]:
        raise InputError(
            f"{path.name if isinstance(path, Path) else 'The truth'} has no masks of "
            f"{some(missing)}. Put each lesion's PNG or TIFF masks in a folder of its name."
        )
    return groups


def index_masks(
    groups: Mapping[str, Sequence[MaskFile]], known: Collection[str], excluded: Collection[str]
) -> tuple[dict[Key, MaskFile], list[Problem]]:
    found: dict[Key, MaskFile] = {}
    problems = []
    for lesion, files in groups.items():
        for image, file in zip(image_ids(files, known), files, strict=True):
            if image in excluded or file.stem in excluded:
                continue
            if (first := found.setdefault((image, lesion), file)) is not file:
                fault = f"{file.name} and {first.path} are masks of the same case. Keep one."
                problems.append(Problem(fault, (image,)))
    return found, problems


def _undeclared_absences(
    masks: Mapping[Key, Mask], sizes: Mapping[str, Size], lesions: Sequence[str]
) -> list[Problem]:
    held = Counter(image for image, _ in masks)
    expected = len(lesions) if max(held.values(), default=0) > 1 else 1
    if not (lacking := sorted(image for image in sizes if held[image] < expected)):
        return []
    message = (
        f"A lesion's mask is absent for {count(len(lacking), 'image')} ({some(lacking, 3)}). "
        "Say what that means with the task's rule absent_masks (or --absent-masks): "
        "'empty' if the lesion is not there, or 'skip' if it was not looked for."
    )
    return [Problem(message)]


def read_masks(
    path: Path, name: str, cases: Sequence[Case], lesions: Sequence[str], exclude: Collection[str]
) -> Masks:
    with open_masks(path, name) as files:
        found = masks_by_case(files, cases, lesions, {image_id(image) for image in exclude})
        if missing := [file_name(case) for case in cases if case not in found]:
            raise InputError(
                f"{name} lacks {count(len(missing), 'mask')} ({some(missing)}). "
                "Add each, all black where there is no lesion."
            )
        return tuple(found[case].decode(case.size) for case in cases)


def masks_by_case(
    files: Sequence[MaskFile],
    cases: Sequence[Case],
    lesions: Sequence[str],
    excluded: Collection[str],
) -> dict[Case, MaskFile]:
    """The file of each case that has one, in the order of `cases`."""
    asked = {case.image: case.lesion for case in cases}
    groups, loose = by_lesion(files, lesions)
    # Without lesion folders, an image's name must be enough to tell its lesion.
    if loose and (groups or len(asked) < len(cases)):
        raise InputError(
            f"{loose[0].name} is not in a lesion's folder. Use the folders {some(lesions, 10)}."
        )
    found, problems = index_masks(groups or {"": loose}, asked, excluded)
    refuse(problems)
    if unknown := [file for (image, _), file in found.items() if image not in asked]:
        raise InputError(
            f"{unknown[0].name} is not the mask of an image of this set "
            f"({count(len(unknown), 'such file')}). Name masks like {cases[0].image}.png."
        )
    keys = {case: (case.image, case.lesion if groups else "") for case in cases}
    return {case: found[key] for case, key in keys.items() if key in found}


def write_masks(masks: Masks, cases: Sequence[Case], path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for case, mask in zip(cases, masks, strict=True):
            # A bare ZipInfo carries no clock time.
            archive.writestr(zipfile.ZipInfo(file_name(case)), mask.png())


def file_name(case: Case) -> str:
    return f"{case.lesion}/{case.image}.png"
