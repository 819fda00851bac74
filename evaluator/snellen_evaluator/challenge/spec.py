"""What a challenge.yaml may say."""

from collections.abc import Mapping
from datetime import UTC, date, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    PositiveInt,
    StringConstraints,
    ValidationError,
    model_validator,
)

from snellen_evaluator.cases import Size, TruthSource
from snellen_evaluator.challenge.document import merged, read_yaml
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.tables import column_name
from snellen_evaluator.kinds import parse_rules
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.sandbox.limits import Limits

FILE_NAME = "challenge.yaml"
PRESETS = {"mmac": Path(__file__).with_name("mmac.yaml")}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _instant(value: Any) -> datetime:
    moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    if not isinstance(moment, datetime) or moment.tzinfo is None:
        day = f"{moment:%Y-%m-%d}" if isinstance(moment, date) else "2027-08-25"
        raise ValueError(f"give a time and its zone, such as {day}T23:59+00:00")
    return moment.astimezone(UTC)


def _slug(text: str) -> str:
    if not (text.isascii() and text.replace("-", "").replace("_", "").isalnum()):
        raise ValueError("use only letters, digits, - and _")
    return text.lower()


def _or_defaults(value: Any) -> Any:
    """A bare key, as in `test:`."""
    return {} if value is None else value


Slug = Annotated[str, StringConstraints(max_length=50), AfterValidator(_slug)]
Title = Annotated[str, StringConstraints(max_length=200)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(_listed)]
Words = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Instant = Annotated[datetime, BeforeValidator(_instant)]


class Access(StrEnum):
    """What teams may download, from most to least."""

    PUBLIC = "public"
    IMAGES = "images"
    HIDDEN = "hidden"


class Role(StrEnum):
    VALIDATION = "validation"
    TEST = "test"
    POST = "post"


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class DatasetSpec(_Strict):
    access: Access = Access.HIDDEN
    images: Paths = ()
    truth: Path | dict[str, Path] | None = None
    tables: Paths = ()
    image_column: str | None = None
    target_column: str | None = None
    exclude: Words = ()
    # For pictures that are much alike by nature. The very same pixels are still refused.
    allow_lookalikes: bool = False
    # Found in the MMAC download, so there is no challenge.yaml in which to settle its problems.
    discovered: bool = False

    @property
    def paths(self) -> list[Path]:
        truth = self.truth.values() if isinstance(self.truth, dict) else [self.truth]
        return [*self.images, *filter(None, truth), *self.tables]

    def source(self, images: Mapping[str, Size] | None = None) -> TruthSource:
        assert self.truth
        columns = (self.image_column, self.target_column)
        return TruthSource(self.truth, self.tables, *columns, frozenset(self.exclude), images)

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if bool(self.images) != bool(self.truth):
            raise ValueError("give both `images` and `truth`")
        return self


class TaskSpec(_Strict):
    title: Title = ""
    description: str = ""
    rules: InstanceOf[Rules[Any]]
    # The truth's columns that a model is told. None is, unless named.
    patient_fields: Annotated[
        Words, AfterValidator(lambda names: tuple(map(column_name, names)))
    ] = ()
    limits: Limits = Limits()
    datasets: dict[Slug, Annotated[DatasetSpec, BeforeValidator(_or_defaults)]] = Field(
        min_length=1
    )

    @model_validator(mode="before")
    @classmethod
    def _gather_rules(cls, data: Any) -> Any:
        """The kind's own keys stand beside ours."""
        if not isinstance(data, Mapping):
            return data
        ours = cls.model_fields.keys() - {"rules"}
        try:
            rules = parse_rules({key: value for key, value in data.items() if key not in ours})
        except InputError as error:
            raise ValueError(str(error)) from error
        return {"rules": rules} | {key: value for key, value in data.items() if key in ours}


class PhaseSpec(_Strict):
    title: Title = ""
    role: Role = Role.VALIDATION
    # The phase's own name, unless given.
    dataset: Slug | None = None
    opens: Instant | None = None
    closes: Instant | None = None
    # Per team and task. Every score tells a little about the labels.
    daily_limit: PositiveInt | None = 5
    total_limit: PositiveInt | None = None
    daily_failure_limit: PositiveInt | None = 10
    # Test phases only.
    embargo: bool = True

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.opens and self.closes and self.closes <= self.opens:
            raise ValueError("it closes before it opens")
        return self


class ChallengeSpec(_Strict):
    slug: Slug
    title: Title = Field(min_length=1)
    description: str = ""
    credit: str = ""
    terms: str = ""
    synthetic: bool = False
    private: bool = False
    # Anyone can sign up, so a challenge does not hand its data to them unasked.
    approve_teams: bool = True
    tasks: dict[Slug, TaskSpec] = Field(min_length=1, max_length=50)
    phases: dict[Slug, Annotated[PhaseSpec, BeforeValidator(_or_defaults)]] = Field(
        {}, max_length=50
    )

    @property
    def all_phases(self) -> dict[str, PhaseSpec]:
        """With none declared, each dataset whose labels are withheld has its phase."""
        if self.phases:
            return self.phases
        names = {
            name: None
            for task in self.tasks.values()
            for name, dataset in task.datasets.items()
            if dataset.access != Access.PUBLIC
        }
        final = "test" if "validation" in names else None
        return {
            name: PhaseSpec(role=Role.TEST if name == final else Role.VALIDATION)
            for name in sorted(names, key=lambda name: name == final)
        }

    @model_validator(mode="after")
    def _phases_fit(self) -> Self:
        known = {name for task in self.tasks.values() for name in task.datasets}
        on: dict[Role, list[str]] = {role: [] for role in Role}
        for name, phase in self.all_phases.items():
            dataset = phase.dataset or name
            if dataset not in known:
                raise ValueError(
                    f"phase {name} needs a dataset called {dataset}. "
                    f"Set its `dataset` to one of: {', '.join(sorted(known))}"
                )
            if phase.role == Role.TEST and not on[Role.VALIDATION]:
                raise ValueError(
                    f"test phase {name} runs the finals of a validation phase above it"
                )
            on[phase.role].append(dataset)
        if shared := set(on[Role.VALIDATION]) & set(on[Role.TEST]):
            raise ValueError(f"dataset {min(shared)} cannot serve both validation and test")
        if not self.all_phases:
            raise ValueError("every dataset is public, so there is nothing to rank teams on")
        return self


def load_spec(path: Path) -> ChallengeSpec:
    return parse_spec(read_yaml(path), name=path.name)


def parse_spec(document: Mapping[str, Any], *, name: str = FILE_NAME) -> ChallengeSpec:
    own = dict(document)
    preset = own.pop("preset", None)
    if preset is not None and str(preset).lower() not in PRESETS:
        raise InputError(f"{name}: there is no preset {preset}. Choose: {', '.join(PRESETS)}.")
    base = read_yaml(PRESETS[str(preset).lower()]) if preset else {}
    try:
        return ChallengeSpec.model_validate(merged(base, own))
    except ValidationError as error:
        raise InputError("\n".join(f"{name}: {line}" for line in explain(error))) from None


def explain(error: ValidationError) -> list[str]:
    plain = {"extra_forbidden": "this is not a known key", "missing": "this key is needed"}
    lines = []
    for fault in error.errors():
        place = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
        cause = plain.get(fault["type"], fault["msg"].removeprefix("Value error, ")).rstrip(".")
        lines.append(f"{place}: {cause}." if place else f"{cause}.")
    return lines
