"""The task kinds. A new kind is one module and one line in `KINDS`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from snellen_evaluator.cases import TruthSource
from snellen_evaluator.errors import InputError
from snellen_evaluator.kinds.classification import Classification
from snellen_evaluator.kinds.regression import Regression
from snellen_evaluator.kinds.rules import Rules
from snellen_evaluator.kinds.segmentation import Segmentation

KINDS: dict[str, type[Rules[Any]]] = {
    "classification": Classification,
    "segmentation": Segmentation,
    "regression": Regression,
}


def parse_rules(data: Mapping[str, Any]) -> Rules[Any]:
    return _kind(data.get("kind")).model_validate(dict(data))


def infer_rules(kind: str, source: TruthSource, **declared: Any) -> Rules[Any]:
    """Rules without a challenge.yaml: what is not declared (or is None) comes from the truth."""
    given = _given(kind, declared)
    return _checked(kind, _kind(kind).infer(source, given) | given)


def infer_rules_from_arrays(kind: str, values: Any, **declared: Any) -> Rules[Any]:
    given = _given(kind, declared)
    return _checked(kind, _kind(kind).infer_from_arrays(values, given) | given)


def infer_rules_from_reads(kind: str, paths: Sequence[Path], **declared: Any) -> Rules[Any]:
    given = _given(kind, declared)
    return _checked(kind, _kind(kind).infer_from_reads(paths, given) | given)


def _kind(kind: object) -> type[Rules[Any]]:
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"{kind!r} is not a kind of task. Use one of {', '.join(KINDS)}.")
    return KINDS[kind]


def _given(kind: str, declared: Mapping[str, Any]) -> dict[str, Any]:
    given = {field: value for field, value in declared.items() if value is not None}
    if foreign := [field for field in given if field not in _kind(kind).model_fields]:
        raise InputError(f"A {kind} task has no {foreign[0]}. Leave it out.")
    return given


def _checked(kind: str, fields: Mapping[str, Any]) -> Rules[Any]:
    try:
        return _kind(kind).model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        place = f"{fault['loc'][0]}: " if fault["loc"] else ""
        raise InputError(place + fault["msg"].removeprefix("Value error, ")) from error
