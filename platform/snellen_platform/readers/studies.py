"""What an organiser does to a study."""

from collections.abc import Collection, Mapping
from pathlib import PurePath

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from snellen_evaluator.errors import InputError, count, one_line, some
from snellen_evaluator.readers.panel import MAX_READERS, check_margin
from snellen_platform.accounts.models import User
from snellen_platform.challenges.access import Viewer, organiser_of
from snellen_platform.challenges.models import Round
from snellen_platform.leaderboards import scoring, standings
from snellen_platform.leaderboards.models import Entry
from snellen_platform.readers import reads
from snellen_platform.readers.models import Read, Reader, Study
from snellen_platform.work import blobs, chores
from snellen_platform.work.models import Chore

NAME_LENGTH = 80


@transaction.atomic
def set_up(
    viewer: Viewer,
    round: Round,
    *,
    instructions: str = "",
    margin: float | None = None,
    takes_reads: bool = True,
) -> Study:
    """Open the round's study, or change it."""
    viewer.require_organiser()
    if round.dataset.truth is None:
        raise InputError("This round has no photos yet. Upload its dataset first.")
    study, is_new = Study.objects.select_for_update().get_or_create(round=round)
    if is_new or takes_reads != study.takes_reads:
        viewer.record(f"{'Opened' if takes_reads else 'Closed'} {study}.")
    if margin != study.margin:
        if study.has_had_reads:
            raise InputError("A margin is declared before any read, and cannot change after.")
        if margin is not None:
            check_margin(margin)
        declared = "no margin" if margin is None else f"a margin of {margin:g}"
        viewer.record(f"Declared {declared} for {study}.")
    study.instructions, study.margin, study.takes_reads = instructions, margin, takes_reads
    study.save()
    return study


@transaction.atomic
def choose(viewer: Viewer, study: Study, readers: Collection[Reader], cases: str) -> None:
    """The readers and the cases that are compared."""
    viewer.require_organiser()
    study.readers.update(chosen=False)
    study.readers.filter(pk__in=[reader.pk for reader in readers]).update(chosen=True)
    study.cases = Study.Cases(cases)
    study.save(update_fields=["cases"])
    names = some(map(str, readers), MAX_READERS) or "no reader"
    viewer.record(f"Chose {names} for {study}, on {study.get_cases_display().lower()}.")


@transaction.atomic
def rename(viewer: Viewer, reader: Reader, name: str) -> None:
    viewer.require_organiser()
    _lock(reader.study)
    if name != reader.name:
        old, reader.name = reader.name, _free_name(reader.study, name)
        reader.save(update_fields=["name"])
        Entry.objects.filter(pk=reader.entry_id or 0).update(name=reader.name)
        viewer.record(f"Renamed {old} to {reader.name} in {reader.study}.")


def start_import(viewer: Viewer, study: Study, digest: str, file_name: str) -> Chore:
    viewer.require_organiser()
    assert viewer.user
    arguments = {"user": viewer.user.pk, "study": study.pk, "digest": digest, "name": file_name}
    return chores.start(f"Importing {file_name}", import_file, owner=viewer.user, **arguments)


def import_file(user: int, study: int, digest: str, name: str) -> str:
    """An only reader is named after the file."""
    found = Study.objects.get(pk=study)
    viewer = organiser_of(User.objects.get(pk=user), found.round.task.challenge.slug)
    rules = found.round.task.rules
    with blobs.local(digest) as path:
        read = rules.read_reads(path, tuple(reads.keys_of(found)), name=name, like=None)
    rows = {
        reader or PurePath(name).stem: reads.unsaved_rows(
            found, cases, rules.reading().as_returns(answers)
        )
        for reader, (cases, answers) in read.items()
    }
    add_readers(viewer, found, rows)
    return reverse("study_readers", args=found.round.slugs)


@transaction.atomic
def add_readers(
    viewer: Viewer, study: Study, rows: Mapping[str, list[Read]], *, simulated: bool = False
) -> list[Reader]:
    viewer.require_organiser()
    if _lock(study).readers.count() + len(rows) > MAX_READERS:
        raise InputError(f"A study has at most {MAX_READERS} readers.")
    added = []
    for name, own in rows.items():
        added.append(study.readers.create(name=_free_name(study, name), simulated=simulated))
        for read in own:
            read.reader = added[-1]
        Read.objects.bulk_create(own)
    Study.objects.filter(pk=study.pk).update(has_had_reads=True)
    viewer.record(f"Added the reads of {some(map(str, added), MAX_READERS)} to {study}.")
    return added


@transaction.atomic
def remove(viewer: Viewer, reader: Reader) -> None:
    viewer.require_organiser()
    if reader.user_id:
        raise InputError(f"{reader}'s reads were made here, so they are kept. Untick the reader.")
    hide(viewer, reader)
    viewer.record(f"Removed {reader} from {reader.study}.")
    reader.delete()


def start_showing(viewer: Viewer, reader: Reader) -> Chore:
    viewer.require_organiser()
    assert viewer.user
    return chores.start(
        f"Scoring {reader}", show_by_id, owner=viewer.user, user=viewer.user.pk, reader=reader.pk
    )


def show_by_id(user: int, reader: int) -> str:
    if not (found := Reader.objects.filter(pk=reader).first()):
        raise InputError("That reader has been removed.")
    round = found.study.round
    show(organiser_of(User.objects.get(pk=user), round.task.challenge.slug), found)
    return reverse("study_readers", args=round.slugs)


def show(viewer: Viewer, reader: Reader) -> None:
    """Put a finished reader on the leaderboard, which makes their reads final."""
    viewer.require_organiser()
    study, before = reader.study, reads.stamp(reader)
    version = reads.version_of(study)
    if left := version.count - reads.count_read(reader):
        raise InputError(f"{reader} has {count(left, 'case')} left to read.")
    entry = Entry(
        round=study.round,
        kind=Entry.Kind.READER,
        name=reader.name,
        caveat="simulated" if reader.simulated else "",
        submitted_at=timezone.now(),
    )
    scored = scoring.prepare(entry, version, reads.reads_of(reader).answers)
    with transaction.atomic():
        if not _lock(study).readers.filter(pk=reader.pk, entry=None).exists():
            return
        if reads.stamp(reader) != before:
            raise InputError(f"{reader} is still changing answers. Try again later.")
        try:
            scoring.publish(entry, scored)
        except scoring.Outdated:
            raise InputError("The labels have just changed. Try again.") from None
        reader.entry = entry
        reader.save(update_fields=["entry"])
        viewer.record(f"Put {reader} on the leaderboard of {study.round}.")


@transaction.atomic
def hide(viewer: Viewer, reader: Reader) -> None:
    viewer.require_organiser()
    if entry := _lock(reader.study).readers.get(pk=reader.pk).entry:
        entry.delete()
        standings.refresh(reader.study.round)
        viewer.record(f"Took {reader} off the leaderboard of {reader.study.round}.")


def _lock(study: Study) -> Study:
    """A reader's save takes the same lock."""
    return Study.objects.select_for_update().get(pk=study.pk)


def _free_name(study: Study, name: str) -> str:
    name = one_line(name)
    if not 0 < len(name) <= NAME_LENGTH:
        raise InputError(f"A reader's name has 1 to {NAME_LENGTH} characters.")
    if study.readers.filter(name=name).exists():
        raise InputError(f"There is already a reader called {name}. Rename or remove one of them.")
    return name
