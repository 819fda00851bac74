"""Reads that are masks: one reader's folder or zip, or one that holds a folder for each reader."""

from collections.abc import Collection, Sequence
from pathlib import Path

from snellen_evaluator.cases import Case, TruthSource
from snellen_evaluator.errors import InputError, refuse, some
from snellen_evaluator.files.images import image_id
from snellen_evaluator.files.mask_cases import index_masks, masks_by_case
from snellen_evaluator.files.mask_sets import MaskFile, by_lesion, lesion_key, open_masks
from snellen_evaluator.readers.reading import Reads


def read_folders(
    lesions: Sequence[str],
    path: Path,
    cases: Sequence[Case] | None,
    name: str,
    like: TruthSource | None,
) -> dict[str, Reads]:
    """A missing mask is a case that the reader has not read. "No lesion" is a black mask."""
    excluded = {image_id(image) for image in like.exclude} if like else set()
    with open_masks(path, name) as files:
        if not files:
            raise InputError(f"{name} holds no masks. Give a folder or zip of PNG or TIFF files.")
        return {
            reader: _read(own, lesions, cases, excluded)
            for reader, own in _by_reader(files, lesions).items()
        }


def _by_reader(files: Sequence[MaskFile], lesions: Sequence[str]) -> dict[str, list[MaskFile]]:
    """Whatever folders are not a lesion's tell the readers apart. An only reader has no name."""
    keys = set(map(lesion_key, lesions))
    groups: dict[tuple[str, ...], list[MaskFile]] = {}
    for file in files:
        folders = tuple(part for part in file.path.parent.parts if lesion_key(part) not in keys)
        groups.setdefault(folders, []).append(file)
    shared = set.intersection(*map(set, groups))
    named = {
        "/".join(p for p in folders if p not in shared): own for folders, own in groups.items()
    }
    if len(groups) > 1 and ("" in named or len(named) < len(groups)):
        stray = named.get("", files)[0]
        raise InputError(f"{stray.name} is in no reader's folder. Give each reader a folder.")
    return named


def _read(
    files: Sequence[MaskFile],
    lesions: Sequence[str],
    cases: Sequence[Case] | None,
    excluded: Collection[str],
) -> Reads:
    if cases is not None:
        found = masks_by_case(files, cases, lesions, excluded)
        if not found:
            raise InputError(f"{files[0].name} and the masks beside it answer no case of this set.")
        return Reads(tuple(found), tuple(file.decode(case.size) for case, file in found.items()))
    groups, loose = by_lesion(files, lesions)
    if loose and (groups or len(lesions) > 1):
        raise InputError(f"{loose[0].name} is in none of the folders {some(lesions, 10)}.")
    indexed, problems = index_masks(groups or {lesions[0]: loose}, (), excluded)
    refuse(problems)
    masks = {key: indexed[key].decode() for key in sorted(indexed)}
    return Reads(tuple(Case(*key, mask.size) for key, mask in masks.items()), tuple(masks.values()))
