"""From an export to a new challenge, all or nothing. Nothing in the file is taken on trust."""

import hashlib
import itertools
import json
import logging
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, models, transaction

from snellen_evaluator.errors import InputError, printable, some
from snellen_evaluator.files.archives import Archive
from snellen_evaluator.progress import Track, untracked
from snellen_platform.accounts.models import User
from snellen_platform.challenges.importing import require_unused
from snellen_platform.challenges.models import Challenge
from snellen_platform.exports import tables
from snellen_platform.exports.archive import (
    FORMAT,
    MANIFEST,
    Manifest,
    blob_name,
    open_export,
    rows_name,
)
from snellen_platform.exports.settling import settle
from snellen_platform.work import blobs

logger = logging.getLogger(__name__)
MAX_ROW_BYTES = 64 << 20
# What rows that make no sense lead to, on being read, saved or used.
_NONSENSE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    ValidationError,
    IntegrityError,
    DataError,
    blobs.Damaged,
)


def import_export(
    path: Path,
    *,
    name: str = "",
    slug: str = "",
    user: User | None = None,
    track: Track = untracked,
) -> Challenge:
    """`slug` replaces the export's own. Messages call the file `name`."""
    with open_export(path, name) as archive:
        try:
            return _Import(archive).run(slug, user, track)
        except _NONSENSE as error:
            logger.debug("%s was refused", archive.name, exc_info=True)
            raise _damaged(archive, printable(str(error))[:300]) from None


def _damaged(archive: Archive, fault: str) -> InputError:
    return InputError(f"{archive.name} is damaged or was edited ({fault}). Export it again.")


class _Import:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        # By model, from a row's key in the export to its key here.
        self.known: dict[tables.Model, dict[str, Any]] = {model: {} for model in tables.carried()}
        # Optional keys to rows that come later.
        self.later: list[tuple[tables.Model, str, tables.Key, str]] = []

    def run(self, slug: str, user: User | None, track: Track) -> Challenge:
        self._check_tables()
        described = list(itertools.islice(self._rows(Challenge), 2))
        if len(described) != 1:
            raise _damaged(self.archive, "it must hold one challenge")
        old, values = described[0]
        values["slug"] = slug or values["slug"]
        require_unused(values["slug"])
        # Also those that are stored here already: knowing a hash must not be a way to a file.
        named = sorted(set(self._named_blobs()))
        for digest in track(named, "Checking files", len(named)):
            self._store(digest)
        with transaction.atomic():
            require_unused(values["slug"])
            for model in tables.carried():
                for row in described if model is Challenge else self._rows(model):
                    self._insert(model, *row)
            for model, own, key, other in self.later:
                waiting = model._base_manager.filter(pk=self.known[model][own])
                waiting.update(**{key.attname: self._here(key, other)})
            challenge = Challenge.objects.get(pk=self.known[Challenge][old])
            settle(challenge)
            text = f"Imported from the export {printable(self.archive.name)}."
            challenge.acts.create(user=user, text=text)
        return challenge

    def _path(self, name: str) -> PurePosixPath:
        if (path := PurePosixPath(name)) not in self.archive.files:
            raise _damaged(self.archive, f"it lacks {printable(name)[:100]}")
        return path

    def _check_tables(self) -> None:
        with self.archive.open(self._path(MANIFEST)) as file:
            document = json.loads(file.read(MAX_ROW_BYTES))
        if document["format"] != FORMAT:
            raise InputError(
                f"{self.archive.name} has another format than {FORMAT}, which this version of "
                "Snellen reads. Use the same version on both installations."
            )
        hashes = Manifest.model_validate(document).tables
        if odd := hashes.keys() ^ {model._meta.label_lower for model in tables.carried()}:
            raise _damaged(self.archive, f"it differs in the tables {some(sorted(odd))}")
        for label, digest in hashes.items():
            seen = hashlib.sha256()
            with self.archive.open(self._path(rows_name(label))) as file:
                while chunk := file.read(1 << 20):
                    seen.update(chunk)
            if seen.hexdigest() != digest:
                raise _damaged(self.archive, f"{rows_name(label)} does not match its hash")

    def _rows(self, model: tables.Model) -> Iterator[tuple[str, dict[str, Any]]]:
        names = {field.name for field in tables.fields(model)}
        with self.archive.open(self._path(rows_name(model._meta.label_lower))) as file:
            while line := file.readline(MAX_ROW_BYTES):
                old, values = json.loads(line)
                if odd := values.keys() ^ names:
                    fault = f"{model._meta.label_lower} differs in the fields {some(sorted(odd))}"
                    raise _damaged(self.archive, fault)
                yield old, values

    def _named_blobs(self) -> Iterator[str]:
        for model in tables.carried():
            for field in tables.fields(model):
                if isinstance(field, blobs.BlobField):
                    digests = (values[field.name] for _, values in self._rows(model))
                    yield from (digest for digest in digests if digest or not _optional(field))

    def _store(self, digest: str) -> None:
        with blobs.scratch() as scratch:
            with (
                self.archive.open(self._path(blob_name(digest))) as source,
                (path := scratch / "blob").open("wb") as target,
            ):
                blobs.copy(digest, source, target)
            blobs.put(path, digest=digest)

    def _insert(self, model: tables.Model, old: str, values: dict[str, Any]) -> None:
        if old in self.known[model]:
            raise _damaged(self.archive, f"a row of {model._meta.label_lower} is there twice")
        own = {}
        for field in tables.fields(model):
            value = values[field.name]
            if value is None or not isinstance(field, models.ForeignKey):
                own[field.attname] = _cleaned(field, value)
            elif field.null and value not in self.known[tables.target(field)]:
                self.later.append((model, old, field, value))
            else:
                own[field.attname] = self._here(field, value)
        row = _stand_in(**own) if model is User else _shared(model, own) or model(**own)
        if row._state.adding:
            # Raw, so that times of creation are kept.
            row.save_base(raw=True, force_insert=True)
        self.known[model][old] = row.pk

    def _here(self, key: tables.Key, old: str) -> Any:
        if (pk := self.known[tables.target(key)].get(old)) is None:
            raise _damaged(self.archive, f"{key} points at a row that it does not hold")
        return pk


def _optional(field: tables.Field) -> bool:
    return field.blank or field.null


def _cleaned(field: tables.Field, value: Any) -> Any:
    if value is None or isinstance(field, models.JSONField):
        return value
    value = field.to_python(value)
    if value not in field.empty_values:
        field.validate(value, None)
        field.run_validators(value)
    return value


def _stand_in(username: str) -> User:
    """A new account that no one can sign in to. A local namesake is someone else."""
    others = (f"{username[:140]}-{number}" for number in itertools.count(2))
    free = next(
        name
        for name in itertools.chain([username], others)
        if not User.objects.filter(username__iexact=name).exists()
    )
    user = User(username=free)
    user.set_unusable_password()
    return user


def _shared(model: tables.Model, own: dict[str, Any]) -> models.Model | None:
    """The row that another challenge already has for the same content."""
    unique = {
        field.name: own[field.name]
        for field in tables.fields(model)
        if field.unique and isinstance(field, blobs.BlobField)
    }
    if tables.is_owned(model) or not unique:
        return None
    return model._base_manager.filter(**unique).first()
