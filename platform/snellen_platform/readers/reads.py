"""Between rows of `Read` and the evaluator's answers."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from django.db.models import Count, Max
from django.utils import timezone
from numpy.typing import NDArray

from snellen_evaluator.cases import Case
from snellen_evaluator.files.masks import Mask, decode_mask
from snellen_evaluator.readers.reading import Reads
from snellen_platform.challenges import versions
from snellen_platform.challenges.models import TruthVersion
from snellen_platform.readers.models import Read, Reader, Study

# An image, a lesion and the photo's fingerprint.
Key = tuple[str, str, str]
KEY = ("image", "lesion", "fingerprint")


def version_of(study: Study) -> TruthVersion:
    version = study.round.dataset.truth
    assert version
    return version


def keys_of(study: Study) -> Mapping[Case, Key]:
    """The cases in force, in the truth's order."""
    version = version_of(study)
    return _keys(version, version.cases, version.images.index)


@lru_cache(maxsize=16)
def _keys(version: TruthVersion, cases: str, index: str) -> Mapping[Case, Key]:
    photos = versions.photo_index(version.images)
    return {
        case: (case.image, case.lesion, photos[case.image].fingerprint)
        for case in versions.cases_of(cases).cases
    }


def stored(returned: NDArray[Any] | None) -> dict[str, Any]:
    """The fields of a `Read` that hold what a model would have returned."""
    if returned is not None and np.ndim(returned):
        return {"value": None, "mask": Mask.of(returned).png()}
    return {"value": None if returned is None else float(returned), "mask": None}


def returned(read: Read) -> NDArray[Any] | None:
    if read.mask is not None:
        return decode_mask(bytes(read.mask), str(read)).pixels()
    return None if read.value is None else np.array(read.value)


def count_read(reader: Reader) -> int:
    answered = set(reader.reads.answered().values_list(*KEY))
    return len(answered.intersection(keys_of(reader.study).values()))


def stamp(reader: Reader) -> list[object]:
    """Changes whenever any of the reader's answers does."""
    return list(reader.reads.aggregate(Count("pk"), Max("saved_at")).values())


def rows_of(reader: Reader) -> dict[Case, Read]:
    """The reader's answers to the cases in force."""
    rows = {(read.image, read.lesion, read.fingerprint): read for read in reader.reads.answered()}
    return {case: rows[key] for case, key in keys_of(reader.study).items() if key in rows}


def reads_of(reader: Reader) -> Reads:
    """The reader must have read a case."""
    rows = rows_of(reader)
    returns = (np.asarray(returned(read)) for read in rows.values())
    return Reads(tuple(rows), reader.study.round.task.rules.from_returns(returns, tuple(rows)))


def unsaved_rows(study: Study, cases: Iterable[Case], returns: Iterable[Any]) -> list[Read]:
    """For reads that were made elsewhere. The rows have no reader yet."""
    keys, now = keys_of(study), timezone.now()
    return [
        Read(**dict(zip(KEY, keys[case], strict=True)), **stored(given), revision=0, saved_at=now)
        for case, given in zip(cases, returns, strict=True)
    ]
