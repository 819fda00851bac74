"""The options that several commands share. Importing them costs nothing."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from snellen_evaluator.errors import InputError

if TYPE_CHECKING:
    from snellen_evaluator.cases import TruthSource
    from snellen_evaluator.challenge.spec import DatasetSpec, TaskSpec
    from snellen_evaluator.kinds.rules import Rules

Text = str | None
Texts = list[str] | None

MMAC_FIELDS = ("age", "sex", "height", "weight")
TRUTH_HELP = "A table, or a folder or zip of masks."

Truth = Annotated[Path, Option(help=TRUTH_HELP)]
Task = Annotated[
    Text, Option(help="classification, segmentation, regression, or a task of --challenge.")
]
Challenge = Annotated[Path | None, Option(help="Take the task from a challenge.yaml.")]
Labels = Annotated[Text, Option(help="The scale: 0,1,2 or 0=none,1=mild,2=severe.")]
AbsentMasks = Annotated[Text, Option(help="A missing truth mask is: empty or skip.")]
ImageColumn = Annotated[Text, Option(help="The truth's column of image names.")]
TargetColumn = Annotated[Text, Option(help="The truth's column of answers.")]
Tables = Annotated[list[Path] | None, Option(help="Patient ids and fields, by image.")]
Exclude = Annotated[Texts, Option(help="An image to leave out.")]
AsJson = Annotated[bool, Option("--json", help="Print everything as JSON.")]


def dataset(
    truth: Path,
    images: list[Path],
    tables: list[Path] | None,
    columns: tuple[Text, Text],
    exclude: Texts,
) -> "DatasetSpec":
    """`columns` are the image's and the target's."""
    from snellen_evaluator.challenge.spec import DatasetSpec

    return DatasetSpec(
        images=tuple(images),
        truth=truth,
        tables=tuple(tables or ()),
        image_column=columns[0],
        target_column=columns[1],
        exclude=tuple(exclude or ()),
    )


def task_for(
    task: Text, challenge: Path | None, source: "TruthSource", labels: Text, absent_masks: Text
) -> "TaskSpec":
    """As `challenge` declares it, or else as MMAC would, on the scale that the truth shows."""
    from snellen_evaluator.challenge.spec import TaskSpec
    from snellen_evaluator.kinds import infer_rules

    if challenge and (labels or absent_masks):
        raise InputError(f"{challenge} declares the rules. Leave out --labels and --absent-masks.")
    if challenge:
        return declared_task(task, challenge)
    rules = infer_rules(_kind(task), source, labels=parse_labels(labels), absent_masks=absent_masks)
    return TaskSpec.model_construct(rules=rules, patient_fields=MMAC_FIELDS, datasets={})


def _kind(task: Text) -> str:
    if not task:
        from snellen_evaluator.kinds import KINDS

        raise InputError(f"Give --task, one of: {', '.join(KINDS)}.")
    return task


def find_task(task: str | None, challenge: Path | None) -> "str | Rules[Any]":
    """The kind that `--task` names or, with `--challenge`, that task's rules."""
    return declared_task(task, challenge).rules if challenge else _kind(task)


def declared_task(task: str | None, challenge: Path) -> "TaskSpec":
    """The task of a challenge.yaml that has this name, or is the only one of this kind."""
    from snellen_evaluator.challenge.spec import load_spec

    tasks = load_spec(challenge).tasks
    of_kind = [slug for slug, spec in tasks.items() if task in (None, spec.rules.kind)]
    matches = [task] if task in tasks else of_kind
    if len(matches) != 1:
        raise InputError(f"Give --task one of the tasks of {challenge}: {', '.join(tasks)}.")
    return tasks[matches[0]]


def parse_labels(text: str | None) -> dict[str, str] | list[str] | None:
    """`0,1,2` or `0=none,1=mild`, as a task's rules take them."""
    if text is None or "=" not in text:
        return listed(text)
    pairs = (item.partition("=") for item in text.split(","))
    return {label.strip(): name.strip() for label, _, name in pairs}


def listed(text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",")]
