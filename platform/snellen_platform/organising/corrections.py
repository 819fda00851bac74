"""Asking for a correction: of one case, or of a whole truth. `rescoring` puts it in force."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from snellen_evaluator.cases import Case, Truth, TruthSource
from snellen_evaluator.errors import InputError, count, printable, some
from snellen_evaluator.files.images import image_id
from snellen_platform.accounts.models import User
from snellen_platform.challenges import versions
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Dataset, TruthVersion
from snellen_platform.organising import deliveries
from snellen_platform.organising.rescoring import put_in_force
from snellen_platform.uploads.received import Received
from snellen_platform.work import blobs, chores
from snellen_platform.work.models import Chore


def find_case(cases: Sequence[Case], image: str, lesion: str = "") -> Case:
    names = (image, image_id(image))
    found = next(filter(None, ([c for c in cases if c.image == name] for name in names)), [])
    if not found:
        raise InputError(f"This dataset has no image {printable(image)}.")
    matches = [case for case in found if case.lesion == lesion or not lesion]
    if len(matches) != 1:
        raise InputError(f"Say which lesion of {image}: {some((c.lesion for c in found), 50)}.")
    return matches[0]


def label_of(dataset: Dataset, case: Case) -> str:
    """The label in force, in a few words."""
    assert dataset.truth
    rules = dataset.task.rules
    truth = versions.read_truth(rules, dataset.truth)
    answers = rules.gather([(truth.cases, truth.answers)], [case])
    return rules.describe_case(rules.tally(Truth((case,), answers), answers), 0)[0]


def correct_case(
    viewer: Viewer,
    dataset: Dataset,
    *,
    image: str,
    lesion: str = "",
    value: str = "",
    mask: Received | None = None,
    drop: bool = False,
    note: str,
) -> Chore:
    """Give one case another `value` or `mask`, whichever the task takes, or `drop` it."""
    version, rules = _in_force(viewer, dataset, note), dataset.task.rules
    case = find_case(versions.cases_of(version.cases).cases, image, lesion)
    given = mask if case.size else value.strip()
    if bool(given) == drop:
        raise InputError(f"Give the right {'mask' if case.size else 'value'}, or drop the case.")
    answer = ""
    if given:
        with blobs.scratch() as scratch:
            # As a model's output for this one case, so that the task's own reader checks it.
            _write_answer(given, case, scratch / rules.output_files([case])[0])
            answers = rules.read(scratch / rules.output, [case], name="The correction")
            answer = versions.store_answers(rules, answers, [case])
    arguments = {"image": case.image, "lesion": case.lesion, "answer": answer}
    return _start(viewer, dataset, apply_to_case, note, **arguments)


def _write_answer(given: Received | str, case: Case, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(given, Received):
        path.hardlink_to(given.path)
        return
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([["image", "prediction"], [f"{case.image}.png", given]])


def correct_truth(
    viewer: Viewer,
    dataset: Dataset,
    *,
    truth: Received,
    image_column: str = "",
    target_column: str = "",
    exclude: Sequence[str] = (),
    drop_missing: bool = False,
    note: str,
) -> Chore:
    """Take every label from a file like the first one. Patient fields stay as they are.

    Images in `exclude` are dropped. A case that the file lacks is an error, unless `drop_missing`.
    """
    _in_force(viewer, dataset, note)
    return _start(
        viewer,
        dataset,
        apply_truth,
        note,
        name=truth.name,
        digest=truth.store(),
        columns=[image_column or None, target_column or None],
        exclude=[image_id(name) for name in exclude],
        drop_missing=drop_missing,
    )


def _in_force(viewer: Viewer, dataset: Dataset, note: str) -> TruthVersion:
    viewer.require_organiser()
    if dataset.truth is None:
        raise InputError("This dataset has no data to correct yet.")
    if not note.strip():
        raise InputError("Say why, for the audit trail.")
    return dataset.truth


def _start(viewer: Viewer, dataset: Dataset, function: Any, note: str, **arguments: Any) -> Chore:
    assert viewer.user
    arguments |= {"pk": dataset.pk, "user": viewer.user.pk, "note": printable(note).strip()}
    return chores.start(f"Correcting {dataset}", function, owner=viewer.user, **arguments)


def apply_to_case(pk: int, user: int, note: str, image: str, lesion: str, answer: str) -> str:
    rules = Dataset.objects.get(pk=pk).task.rules

    def corrected(old: Truth[Any], dropped: frozenset[str]) -> Truth[Any]:
        pieces = [(old.cases, old.answers)]
        cases = [case for case in old.cases if (case.image, case.lesion) != (image, lesion)]
        if answer:
            one, cases = (find_case(old.cases, image, lesion),), list(old.cases)
            pieces.append((one, versions.read_answers(rules, answer, one)))
        return _narrowed(old, cases, rules.gather(pieces, cases))

    return put_in_force(pk, corrected, User.objects.get(pk=user), note)


def apply_truth(
    pk: int,
    user: int,
    note: str,
    name: str,
    digest: str,
    columns: tuple[str | None, str | None],
    exclude: list[str],
    drop_missing: bool,
) -> str:
    rules = Dataset.objects.get(pk=pk).task.rules

    def corrected(old: Truth[Any], dropped: frozenset[str]) -> Truth[Any]:
        with blobs.scratch() as scratch:
            source = TruthSource(
                deliveries.copied(name, digest, scratch),
                image_column=columns[0],
                target_column=columns[1],
                exclude=dropped.union(exclude),
                images={case.image: case.size for case in old.cases if case.size} or None,
            )
            new, problems = rules.survey_truth(source)
        faults = [problem.message for problem in problems]
        known, given = set(old.cases), set(new.cases)
        if added := sorted({case.image for case in given - known}):
            faults.append(
                f"{name} adds {count(len(added), 'image')} that no entry has answered. "
                f"Leave out: {some(added, 200)}."
            )
        explained = {*exclude, *(image for problem in problems for image in problem.images)}
        missing = sorted({case.image for case in known - given} - explained)
        if missing and not drop_missing:
            faults.append(
                f"{name} lacks cases of {count(len(missing), 'image')} ({some(missing)}). "
                "Add them, or agree to drop them."
            )
        if faults:
            raise InputError("\n".join(faults))
        return _narrowed(old, new.cases, new.answers)

    return put_in_force(pk, corrected, User.objects.get(pk=user), note)


def _narrowed(old: Truth[Any], cases: Sequence[Case], answers: Any) -> Truth[Any]:
    kept = set(cases)
    return old.only([row for row, case in enumerate(old.cases) if case in kept], answers)
