"""What the kinds whose answers are rows of a table have in common."""

import csv
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from snellen_evaluator.cases import Answers, Case, Truth, TruthSource
from snellen_evaluator.errors import InputError, Problem, count, refuse, some
from snellen_evaluator.files.columns import Sheet, read_sheet
from snellen_evaluator.files.images import SUFFIXES
from snellen_evaluator.files.patient_fields import PatientFields
from snellen_evaluator.files.tables import column_name, quote
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.readers.reading import Reads
from snellen_evaluator.readers.sheets import read_columns

# What is wrong with a row, and what to do about it.
Faults = dict[int, str]


class TabularRules(Rules[Answers]):
    suffix: ClassVar[str] = ".csv"
    output: ClassVar[str] = "predictions.csv"
    truth_form: ClassVar[str] = "A CSV or xlsx table, with a row for each image."
    # Words that mark the answer's column among several.
    answer_words: ClassVar[frozenset[str]]

    @abstractmethod
    def parse(self, sheet: Sheet, target: str | None, *, predicted: bool) -> tuple[Answers, Faults]:
        """An answer for every row; a placeholder where the row is at fault."""

    @abstractmethod
    def to_columns(self, answers: Answers) -> Mapping[str, Sequence[Any]]:
        """The columns of a prediction file, beside the image's."""

    @classmethod
    def truth_sheet(cls, source: TruthSource) -> tuple[Sheet, str]:
        if not isinstance(source.path, Path):
            raise InputError("This task's truth is one table, not a folder for each lesion.")
        sheet = read_sheet(source.path, image_column=source.image_column).without(source.exclude)
        target = sheet.target(cls.answer_words, predicted=False, named=source.target_column)
        if target is None:
            raise InputError(
                f"{sheet.table.name} has no column of answers. Name the target column."
            )
        return sheet, target

    def survey_truth(self, source: TruthSource) -> tuple[Truth[Answers], list[Problem]]:
        sheet, target = self.truth_sheet(source)
        index, problems = sheet.index()
        answers, faults = self.parse(sheet, target, predicted=False)
        problems += _problems(sheet, faults)
        cases = tuple(Case(image) for image in sorted(index) if index[image] not in faults)
        fields = PatientFields.read(source)
        fields.add(sheet, target)
        rows = [index[case.image] for case in cases]
        truth = Truth(
            cases, self.take(answers, rows), fields.columns(cases), sheet.table.titles[target]
        )
        return truth, problems + fields.problems

    def read(
        self, path: Path, cases: Sequence[Case], *, name: str = "", like: TruthSource | None = None
    ) -> Answers:
        wanted = dict.fromkeys(case.image for case in cases)
        sheet = read_sheet(path, name=name, known=wanted).without(like.exclude if like else ())
        named = column_name(like.target_column or "") if like else ""
        target = sheet.target(self.answer_words, predicted=True, preferred=named)
        index, problems = sheet.index()
        refuse(problems)
        _check_images(sheet, index, wanted)
        answers, faults = self.parse(sheet, target, predicted=True)
        refuse(_problems(sheet, faults))
        return self.take(answers, [index[case.image] for case in cases])

    def read_reads(
        self, path: Path, cases: Sequence[Case] | None, *, name: str, like: TruthSource | None
    ) -> dict[str, Reads]:
        return read_columns(self, path, cases, name, like)

    def write(self, answers: Answers, cases: Sequence[Case], path: Path) -> None:
        columns = self.to_columns(answers)
        # Reading drops one extension, which must not be a part of the id.
        images = (c.image + ".png" * c.image.lower().endswith(SUFFIXES) for c in cases)
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["image", *columns])
            writer.writerows(zip(images, *columns.values(), strict=True))

    def output_files(self, cases: Sequence[Case]) -> list[str]:
        return [self.output]


def no_answers(sheet: Sheet) -> InputError:
    return InputError(f"{sheet.table.name} has no column of answers. Add one called 'prediction'.")


def _problems(sheet: Sheet, faults: Faults) -> list[Problem]:
    return [
        Problem(f"{sheet.table.place(row)} ({sheet.images[row]}): {fault}", (sheet.images[row],))
        for row, fault in sorted(faults.items())
        if sheet.images[row]
    ]


def _check_images(sheet: Sheet, index: Mapping[str, int], wanted: Mapping[str, None]) -> None:
    missing = [image for image in wanted if image not in index]
    if unknown := [image for image in index if image not in wanted]:
        others = f", nor are {len(unknown) - 1:,} more" if len(unknown) > 1 else ""
        remedy = f"Missing are {some(missing, 3)}: check the names" if missing else "Delete the row"
        raise InputError(
            f"{sheet.table.place(index[unknown[0]])}: {quote(unknown[0])} is not an image of "
            f"this set{others}. {remedy}."
        )
    if missing:
        raise InputError(
            f"{sheet.table.name}: no row for {count(len(missing), 'image')} ({some(missing)}). "
            "Add a row for each."
        )
