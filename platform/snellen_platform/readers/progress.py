"""How far each reader has come, and their reads as files."""

import csv
import io
import statistics
import zipfile
from dataclasses import dataclass
from datetime import datetime

from django.utils.text import slugify

from snellen_platform.challenges.models import Membership
from snellen_platform.readers import reads
from snellen_platform.readers.models import Reader, Study
from snellen_platform.work import blobs


@dataclass(frozen=True)
class Progress:
    reader: Reader
    read: int
    finished: bool
    median_seconds: float | None
    last: datetime | None


def progress(study: Study) -> list[Progress]:
    rows = []
    for reader in study.readers.select_related("user"):
        timed = list(
            reader.reads.answered().exclude(seconds=None).values_list("seconds", "saved_at")
        )
        median = round(statistics.median(s or 0 for s, _ in timed), 1) if timed else None
        read, last = reads.count_read(reader), max((at for _, at in timed), default=None)
        rows.append(Progress(reader, read, read == reads.version_of(study).count, median, last))
    return rows


def not_started(study: Study) -> list[str]:
    members = study.round.task.challenge.memberships.filter(role=Membership.Role.READER)
    started = study.readers.exclude(user=None).values("user")
    return list(members.exclude(user__in=started).values_list("user__username", flat=True))


def archive(study: Study) -> bytes:
    """A file for each reader that `snellen evaluate --reader` takes, and every answer's time."""
    rules, file, text = study.round.task.rules, io.BytesIO(), io.StringIO()
    times = csv.writer(text)
    times.writerow(["reader", "image", "lesion", "seconds", "saved_at"])
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as packed, blobs.scratch() as folder:
        for number, reader in enumerate(study.readers.all(), 1):
            if not (rows := reads.rows_of(reader)):
                continue
            name = f"{number}-{slugify(str(reader), allow_unicode=True)}"
            cases, answers = reads.reads_of(reader)
            rules.write(answers, cases, path := folder / f"{number}{rules.suffix}")
            packed.write(path, f"reads/{name}{rules.suffix}")
            times.writerows(
                [name, read.image, read.lesion, read.seconds, read.saved_at.isoformat()]
                for read in rows.values()
            )
        packed.writestr("times.csv", text.getvalue().encode("utf-8-sig"))
    return file.getvalue()
