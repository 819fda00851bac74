"""What a truth's tables say about each image beside its answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from snellen_evaluator.cases import Case, TruthSource
from snellen_evaluator.errors import Problem
from snellen_evaluator.files.columns import Sheet, read_sheet
from snellen_evaluator.files.tables import quote

# How R, pandas and spreadsheets write a blank. As a patient's id, it would join strangers.
BLANKS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"})


@dataclass
class PatientFields:
    cells: dict[str, dict[str, str]] = field(default_factory=dict)  # By column, then image.
    images: set[str] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)

    @classmethod
    def read(cls, source: TruthSource) -> "PatientFields":
        fields = cls()
        for path in source.tables:
            fields.add(read_sheet(path, image_column=source.image_column).without(source.exclude))
        return fields

    def add(self, sheet: Sheet, target: str | None = None) -> None:
        """An image may be in several tables, as long as they agree."""
        self.images.update(sheet.images)
        for name, cells in sheet.fields(target).items():
            earlier = dict(self.cells.get(name, {}))
            column = self.cells.setdefault(name, {})
            for row, (image, cell) in enumerate(zip(sheet.images, cells, strict=True)):
                if cell in BLANKS:
                    continue
                if earlier.get(image, cell) != cell:
                    fault = f"{name} is {quote(cell)}, but {quote(earlier[image])} in another table"
                    place = f"{sheet.table.place(row)} ({image})"
                    self.problems.append(Problem(f"{place}: {fault}. Correct one.", (image,)))
                column[image] = cell

    def columns(self, cases: Sequence[Case]) -> dict[str, tuple[str, ...]]:
        return {
            name: tuple(column.get(case.image, "") for case in cases)
            for name, column in self.cells.items()
        }
