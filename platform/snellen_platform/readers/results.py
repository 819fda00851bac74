"""A study's comparison: stored once, and made again when anything that it rests on changes."""

import hashlib
from dataclasses import dataclass

from snellen_evaluator.errors import InputError, some
from snellen_evaluator.readers.panel import MAX_READERS, Panel, compare_with_readers
from snellen_evaluator.text import marked
from snellen_platform.challenges import versions
from snellen_platform.challenges.models import Round
from snellen_platform.leaderboards import scoring
from snellen_platform.leaderboards.models import Entry, Score
from snellen_platform.leaderboards.table import named_rows
from snellen_platform.readers import reads
from snellen_platform.readers.models import Result, Study
from snellen_platform.work import chores
from snellen_platform.work.models import Chore


@dataclass(frozen=True)
class Shown:
    """What a page can show at once."""

    panel: Panel | None
    key: str
    problem: str
    updating: bool


def panel_of(round: Round) -> Panel | None:
    """The current comparison, if the round has one. It is slow where it must first be made."""
    study = Study.objects.filter(round=round).first()
    return _panel(refresh(study)) if study else None


def shown(study: Study) -> Shown:
    """The stored result. If it is out of date, a worker is asked for the next."""
    key, result = key_of(study), Result.objects.filter(study=study).first() or Result()
    if result.key == key:
        return Shown(_panel(result), key, result.problem, updating=False)
    mine = Chore.objects.filter(function=f"{__name__}.refresh_by_id", arguments__study=study.pk)
    if failed := mine.filter(state=Chore.State.FAILED, arguments__key=key).first():
        return Shown(None, key, failed.message, updating=False)
    if not mine.filter(state=Chore.State.WAITING).exists():
        chores.start(f"Comparing {study.round}", refresh_by_id, owner=None, study=study.pk, key=key)
    return Shown(_panel(result), result.key, "", updating=True)


def refresh_by_id(study: int, key: str) -> None:
    """`key` only marks the chore, so that one that breaks is not started again and again."""
    if found := Study.objects.filter(pk=study).first():
        refresh(found)


def refresh(study: Study) -> Result:
    # Taken first, so that whatever changes meanwhile leaves the result out of date.
    key = key_of(study)
    if current := Result.objects.filter(study=study, key=key).first():
        return current
    try:
        outcome = {"panel": _compare(study).model_dump_json(), "problem": ""}
    except InputError as error:
        outcome = {"panel": "", "problem": str(error)}
    return Result.objects.update_or_create(study=study, defaults={"key": key, **outcome})[0]


def _panel(result: Result) -> Panel | None:
    return Panel.model_validate_json(result.panel) if result.panel else None


def _entries(study: Study) -> dict[str, Score]:
    """The leaderboard's rows but for readers. None has a reader's name."""
    found, readers = {}, set(map(str, study.readers.all()))
    for name, entry in named_rows(study.round).items():
        if entry.kind != Entry.Kind.READER and entry.score:
            label = marked(name, entry.kind, entry.caveat)
            found[f"{label} #{entry.pk}" if label in readers else label] = entry.score
    return found


def key_of(study: Study) -> str:
    """Changes whenever anything does that the comparison rests on."""
    task = study.round.task
    parts = (
        (reads.version_of(study).digest, scoring.rules_digest(task), task.challenge.seed),
        (study.margin, str(study.cases)),
        [(name, score.stats, score.truth_id) for name, score in _entries(study).items()],
        [(str(reader), reader.chosen, reads.stamp(reader)) for reader in study.readers.all()],
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _compare(study: Study) -> Panel:
    task, version = study.round.task, reads.version_of(study)
    shared = study.cases == Study.Cases.SHARED
    panel_reads, left_out, simulated = {}, [], set()
    for reader in study.readers.all():
        read = reads.count_read(reader)
        if not reader.chosen:
            left_out.append(f"{reader} (by the organisers' choice)")
        elif read < (1 if shared else version.count):
            left_out.append(f"{reader} (has read {read:,} of {version.count:,})")
        else:
            panel_reads[str(reader)] = reads.reads_of(reader)
            simulated.add(reader.simulated)
    absent = f" Left out: {some(left_out, MAX_READERS)}." if left_out else ""
    if not panel_reads:
        raise InputError(f"No chosen reader has {'started' if shared else 'finished'} yet.{absent}")
    if len(simulated) > 1:
        raise InputError("Simulated and real readers do not make one panel. Untick either.")
    scores, digest = _entries(study), scoring.rules_digest(task)
    if behind := [
        n for n, s in scores.items() if (s.truth_id, s.rules_digest) != (version.pk, digest)
    ]:
        raise InputError(f"{some(behind)} must first be scored against the labels in force.")
    truth = versions.read_truth(task.rules, version)
    panel = compare_with_readers(
        task.rules,
        truth,
        panel_reads,
        {name: scoring.stats_of(score) for name, score in scores.items()},
        scoring.resamples_for(task, version),
        margin=study.margin,
        shared_cases=shared,
        kinds={name: score.entry.kind for name, score in scores.items()},
        called="simulated readers" if any(simulated) else "readers",
    )
    return panel.model_copy(update={"coverage": panel.coverage + absent})
