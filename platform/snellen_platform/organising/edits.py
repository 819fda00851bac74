"""Changes a row's fields, and says in the audit trail exactly what changed."""

from collections.abc import Mapping
from datetime import UTC, datetime

from django.core.exceptions import ValidationError
from django.db import models, transaction

from snellen_evaluator.errors import InputError
from snellen_platform.challenges.access import Viewer

_QUOTED_LENGTH = 200


@transaction.atomic
def edit(viewer: Viewer, row: models.Model, what: str, **values: object) -> None:
    viewer.require_organiser()
    before = {name: getattr(row, name) for name in values}
    changed = [name for name in values if values[name] != before[name]]
    for name in changed:
        setattr(row, name, values[name])
    require_valid(row, changed)
    row.save(update_fields=changed)
    record_changes(viewer, what, before, values)


def require_valid(row: models.Model, fields: list[str]) -> None:
    if any("\0" in str(getattr(row, name)) for name in fields):
        raise InputError("A text cannot hold a null character.")
    try:
        row.full_clean(exclude={field.name for field in row._meta.fields} - set(fields))
    except ValidationError as error:
        lines = (
            text if name == "__all__" else f"{name}: {text}"
            for name, texts in error.message_dict.items()
            for text in texts
        )
        raise InputError(" ".join(lines)) from None


def record_changes(
    viewer: Viewer, what: str, before: Mapping[str, object], after: Mapping[str, object]
) -> None:
    changes = [
        _change(name, before[name], new) for name, new in after.items() if new != before[name]
    ]
    if changes:
        viewer.record(f"Changed {what}: {'; '.join(changes)}.")


def _change(name: str, old: object, new: object) -> str:
    name = name.replace("_", " ")
    if len(f"{old}{new}") > _QUOTED_LENGTH:
        return f"{name} rewritten"
    return f"{name} from {_told(old)} to {_told(new)}"


def _told(value: object) -> str:
    match value:
        case None | "":
            return "none"
        case bool():
            return "yes" if value else "no"
        case datetime():
            return f"{value.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
        case str():
            return f"“{value}”"
    return str(value)
