"""Which rows make up a challenge. They are found from the models, so a new app needs no code.

A model is carried if foreign keys lead from it to the challenge, or from a carried model to it.
One that must not travel says `stays_here = True`, which also holds back what hangs from it.
"""

from collections.abc import Iterator
from functools import cache, reduce
from graphlib import TopologicalSorter
from operator import or_
from typing import Any

from django.apps import apps
from django.db import models
from django.db.models import Q, QuerySet

from snellen_platform.accounts.models import User
from snellen_platform.challenges.models import Challenge

Model = type[models.Model]
Key = models.ForeignKey[Any, Any]
Field = models.Field[Any, Any]

# These apps are about the installation, and no challenge.
_LOCAL_APPS = frozenset({"work", "uploads", "api", "operations"})
# An import gives these their defaults.
_LOCAL_FIELDS = frozenset(
    {"password", "token", "secret", "lease", "lease_until", "worker", "attempts"}
)


def travels(model: Model) -> bool:
    ours = model._meta.app_config.name.startswith("snellen_platform.")
    if not ours or model._meta.app_label in _LOCAL_APPS or getattr(model, "stays_here", False):
        return False
    return all(key.null or travels(target(key)) for key in _all_keys(model))


def target(key: Key) -> Model:
    model: Any = key.related_model
    return model._meta.concrete_model  # type: ignore[no-any-return]


def _all_keys(model: Model) -> list[Key]:
    return [field for field in model._meta.fields if isinstance(field, models.ForeignKey)]


def fields(model: Model) -> list[Field]:
    """Beside the primary key. Of a person, nothing is carried but the name."""
    if model is User:
        return [User._meta.get_field("username")]
    return [
        field
        for field in model._meta.fields
        if field.name not in _LOCAL_FIELDS
        and (
            travels(target(field))
            if isinstance(field, models.ForeignKey)
            else not field.primary_key
        )
    ]


def keys(model: Model) -> list[Key]:
    return [field for field in fields(model) if isinstance(field, models.ForeignKey)]


@cache
def _paths() -> dict[Model, list[str]]:
    """For each model that a challenge owns, the look-ups that lead to it."""
    candidates = [m for m in apps.get_models(include_auto_created=True) if travels(m)]
    paths: dict[Model, list[str]] = {Challenge: ["pk"]}

    def leads(model: Model, *, null: bool) -> list[list[str]]:
        known = (key for key in keys(model) if key.null == null and target(key) in paths)
        return [[f"{key.name}__{path}" for path in paths[target(key)]] for key in known]

    while True:
        rest = [model for model in candidates if model not in paths and not model._meta.proxy]
        # One key that every row has is enough. Failing that, any that a row may have.
        found = {model: sure[0] for model in rest if (sure := leads(model, null=False))} or {
            model: [path for way in ways for path in way]
            for model in rest
            if (ways := leads(model, null=True))
        }
        if not found:
            return paths
        paths |= found


@cache
def carried() -> list[Model]:
    """Each after those that it points at, but for optional keys that close a circle."""
    every = {*_paths(), *(model for owned in _paths() for model in _reached(owned))}
    graph = {
        model: [
            target(key)
            for key in keys(model)
            if target(key) is not model and not (key.null and model in _reached(target(key)))
        ]
        for model in sorted(every, key=lambda model: model._meta.label)
    }
    return list(TopologicalSorter(graph).static_order())


@cache
def _reached(start: Model) -> set[Model]:
    seen: set[Model] = set()
    waiting = [start]
    while waiting:
        new = {target(key) for key in keys(waiting.pop())} - seen
        seen |= new
        waiting += new
    return seen


def is_owned(model: Model) -> bool:
    """False for what challenges may share, such as people and sets of images."""
    return model in _paths()


def rows(model: Model, challenge: Challenge) -> QuerySet[Any]:
    return model._base_manager.filter(reduce(or_, _conditions(model, challenge))).order_by("pk")


def _conditions(model: Model, challenge: Challenge) -> Iterator[Q]:
    if is_owned(model):
        yield from (Q(**{path: challenge.pk}) for path in _paths()[model])
        return
    for other in carried():
        for key in keys(other):
            if target(key) is model and other is not model:
                yield Q(pk__in=rows(other, challenge).values(key.attname))
