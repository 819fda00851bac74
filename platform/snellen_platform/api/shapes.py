"""What the routes' inputs and outputs share."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from pydantic import BaseModel, ConfigDict, Field, field_validator

from snellen_platform.leaderboards.views import PAGE_ROWS

CHALLENGE = "/challenges/{slug:slug}"
TASK = CHALLENGE + "/tasks/{slug:task}"
ROUND = TASK + "/phases/{slug:phase}"
DATASET = TASK + "/datasets/{slug:dataset}"

Row = TypeVar("Row", bound=Model)
Item = TypeVar("Item")
PageNumber = Annotated[int, Field(ge=1, le=10**9)]
Slug = Annotated[str, Field(pattern=r"^[-a-zA-Z0-9_]*$", max_length=50)]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_max_length=100_000)

    @field_validator("*")
    @classmethod
    def _storable(cls, value: object) -> object:
        if _has_nul(value):
            raise ValueError("text cannot hold a NUL")
        return value


def _has_nul(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_nul, [*value, *value.values()] if isinstance(value, dict) else value))
    return isinstance(value, str) and "\0" in value


class Change(Input):
    """What is left out stays as it is."""

    def over(self, row: Model) -> dict[str, Any]:
        sources = {name: self if name in self.model_fields_set else row for name, _ in self}
        return {name: getattr(source, name) for name, source in sources.items()}


class Output(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Error(Output):
    code: str
    message: str


class Page(Output, Generic[Item]):
    count: int
    page: int
    pages: int
    items: list[Item]


def paged(rows: QuerySet[Row], number: int, describe: Callable[[Row], object]) -> dict[str, Any]:
    """A page past the end is empty, so that a loop over pages stops."""
    pages = Paginator(rows, PAGE_ROWS)
    items = [describe(row) for row in pages.page(number)] if number <= pages.num_pages else []
    return {"count": pages.count, "page": number, "pages": pages.num_pages, "items": items}


def answers_with(*types: str) -> dict[str, Any]:
    """Describes a route that gives a file."""
    binary = {"schema": {"type": "string", "format": "binary"}}
    return {"responses": {200: {"content": dict.fromkeys(types, binary)}}}
