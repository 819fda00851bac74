"""All that a reader may learn of a study, and the saving of their answers."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Annotated, Any

import numpy as np
from django.db import transaction
from django.http import Http404
from django.utils import timezone
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from snellen_evaluator.cases import Case
from snellen_evaluator.errors import InputError
from snellen_evaluator.files.images import MAX_PIXELS
from snellen_platform.accounts.models import User
from snellen_platform.challenges import versions
from snellen_platform.readers import reads
from snellen_platform.readers.models import Read, Reader, Study


class Locked(InputError):
    """The answer is sound, and may be taken if the organiser allows it again."""


class Answer(BaseModel):
    """With neither a value nor runs, it takes an answer back."""

    revision: int = Field(gt=0, lt=2**53)
    seconds: float = Field(ge=0, le=1e9)
    value: float | None = Field(None, allow_inf_nan=False)
    # A mask, row after row: how many pixels are clear, then painted, then clear, and so on.
    runs: list[Annotated[int, Field(ge=0, le=MAX_PIXELS)]] | None = None


@dataclass(frozen=True)
class Desk:
    study: Study
    user: User

    @property
    def cases(self) -> Mapping[str, Case]:
        """In this reader's own order, by names that mean nothing and that no one else has."""
        return _shuffled(f"{self.study.secret}/{self.user.pk}", reads.version_of(self.study).cases)

    def case(self, token: str) -> Case:
        if token not in self.cases:
            raise Http404
        return self.cases[token]

    def reader(self) -> Reader | None:
        """None until the first answer."""
        return self.study.readers.filter(user=self.user).first()

    def why_locked(self) -> str:
        if not self.study.takes_reads:
            return "The organisers have closed this study."
        if (reader := self.reader()) and reader.entry_id:
            return "Your answers are final: the organisers have put them on the leaderboard."
        return ""

    def listing(self) -> list[dict[str, Any]]:
        """Each case, with what has been saved of it but for its mask."""
        mine = Read.objects.filter(reader__study=self.study, reader__user=self.user)
        saved = {
            row[:3]: {"revision": row[3], "seconds": row[4] or 0, "value": row[5]}
            for row in mine.values_list(*reads.KEY, "revision", "seconds", "value")
        }
        answered, keys = set(mine.answered().values_list(*reads.KEY)), reads.keys_of(self.study)
        return [
            {"token": token, "lesion": case.lesion, "done": keys[case] in answered}
            | saved.get(keys[case], {"revision": 0, "seconds": 0, "value": None})
            for token, case in self.cases.items()
        ]

    def photo(self, case: Case) -> bytes:
        """The pixels that a model gets, losslessly, and nothing else of the file."""
        import cv2

        with versions.open_photos(reads.version_of(self.study).images) as photos:
            return cv2.imencode(".png", photos.pixels(case.image))[1].tobytes()

    def answer(self, case: Case) -> dict[str, Any]:
        key = dict(zip(reads.KEY, reads.keys_of(self.study)[case], strict=True))
        read = Read.objects.filter(reader__study=self.study, reader__user=self.user, **key).first()
        if read is None:
            return {"revision": 0, "value": None, "runs": None}
        runs = None if read.mask is None else _runs(np.asarray(reads.returned(read)))
        return {"revision": read.revision, "value": read.value, "runs": runs}

    def save(self, case: Case, answer: Answer) -> bool:
        """False if a newer answer is already here, which then stays."""
        if (given := _returned(answer, case)) is not None:
            # The kind's message would name the image.
            self.study.round.task.rules.from_returns(
                [given], [Case("This photo", case.lesion, case.size)]
            )
        image, lesion, fingerprint = reads.keys_of(self.study)[case]
        fields = reads.stored(given) | {
            "fingerprint": fingerprint,
            "revision": answer.revision,
            "seconds": answer.seconds,
            "saved_at": timezone.now(),
        }
        with transaction.atomic():
            desk = Desk(Study.objects.select_for_update().get(pk=self.study.pk), self.user)
            reader = desk.reader() or desk._enrol()
            read = reader.reads.filter(image=image, lesion=lesion).only("revision").first()
            if read and read.revision >= answer.revision:
                return read.revision == answer.revision
            if refusal := desk.why_locked():
                raise Locked(refusal)
            reader.reads.update_or_create(image=image, lesion=lesion, defaults=fields)
        return True

    def _enrol(self) -> Reader:
        Study.objects.filter(pk=self.study.pk).update(has_had_reads=True)
        taken = set(self.study.readers.values_list("name", flat=True))
        name = next(name for number in count(1) if (name := f"Reader {number}") not in taken)
        return self.study.readers.create(user=self.user, name=name)


@lru_cache(maxsize=32)
def _shuffled(secret: str, cases: str) -> Mapping[str, Case]:
    def sign(text: str) -> str:
        return hmac.digest(secret.encode(), text.encode(), "sha256").hex()[:12]

    # A photo's lesions stay together, so that it is studied once.
    listed = sorted(versions.cases_of(cases).cases, key=lambda case: sign(case.image))
    return {sign(case.image) + sign(f"/{case.lesion}"): case for case in listed}


def _returned(answer: Answer, case: Case) -> NDArray[Any] | None:
    if answer.runs is None:
        return None if answer.value is None else np.array(answer.value)
    if case.size is None or sum(answer.runs) != case.size[0] * case.size[1]:
        raise InputError("The painting does not fit this photo. Reload the page.")
    return np.repeat(np.arange(len(answer.runs)) % 2 == 1, answer.runs).reshape(case.size)


def _runs(pixels: NDArray[np.bool_]) -> list[int]:
    edges = np.flatnonzero(np.diff(pixels.ravel(), prepend=False))
    return list(np.diff(edges, prepend=0, append=pixels.size).tolist())
