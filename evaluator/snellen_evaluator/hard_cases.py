"""The cases that most entries get wrong. That is where a truth's own errors collect."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snellen_evaluator.cases import Truth
from snellen_evaluator.errors import InputError
from snellen_evaluator.kinds.rules import CaseStats, Rules
from snellen_evaluator.scoring import Record


class Answered(Record):
    answer: str
    wrong: bool
    entries: tuple[str, ...]  # All that gave this answer.


class HardCase(Record):
    index: int  # In `truth.cases`.
    image: str
    lesion: str
    truth: str
    wrong: int
    answers: tuple[Answered, ...]  # The most common first.


class HardCases(Record):
    entries: int
    rule: str
    legend: str  # Of `case_photo`, if it draws on the photo.
    total: int  # How many cases most entries get wrong; `cases` may be cut short.
    cases: tuple[HardCase, ...]


def hard_cases(
    rules: Rules[Any], truth: Truth[Any], entries: Mapping[str, CaseStats], *, limit: int = 24
) -> HardCases:
    """The cases that more than half of the entries get wrong: by how many, then by how far."""
    mistakes = {name: rules.mistakes(stats) for name, stats in entries.items()}
    none = np.zeros(len(truth.cases))
    wrong = sum((each.wrong.astype(np.float64) for each in mistakes.values()), none)
    error = sum((each.error for each in mistakes.values()), none)
    total = int(np.count_nonzero(2 * wrong > len(entries)))

    def describe(index: int) -> HardCase:
        given: dict[tuple[str, bool], list[str]] = {}
        for name, stats in entries.items():
            true, answer = rules.describe_case(stats, index)
            given.setdefault((answer, bool(mistakes[name].wrong[index])), []).append(name)
        answers = (
            Answered(answer=answer, wrong=is_wrong, entries=tuple(names))
            for (answer, is_wrong), names in sorted(given.items(), key=lambda item: -len(item[1]))
        )
        case = truth.cases[index]
        return HardCase(
            index=index,
            image=case.image,
            lesion=case.lesion,
            truth=true,
            wrong=int(wrong[index]),
            answers=tuple(answers),
        )

    hardest = np.lexsort((-error, -wrong))[: min(total, limit)]
    return HardCases(
        entries=len(entries),
        rule=next((f"An answer is wrong when {each.rule}." for each in mistakes.values()), ""),
        legend=rules.overlay_legend,
        total=total,
        cases=tuple(map(describe, hardest.tolist())),
    )


def case_photo(
    rules: Rules[Any],
    truth: Truth[Any],
    answers: Sequence[Any],
    index: int,
    photo: NDArray[np.uint8],
) -> bytes:
    """A JPEG of a case's BGR photo, with any masks of the truth and of `answers` drawn on it."""
    import cv2

    case = truth.cases[index]
    if case.size and photo.shape[:2] != case.size:
        raise InputError(f"The photo of {case.image} is not the size of its mask.")
    drawn = rules.overlay(photo, truth.answers, answers, index)
    return cv2.imencode(".jpg", drawn, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
