"""The one path from answers to a leaderboard, for containers, files, ensembles and readers."""

import hashlib
import json
from functools import lru_cache
from typing import Any

import numpy as np
from django.db import transaction

from snellen_evaluator.kinds.rules import CaseStats
from snellen_evaluator.resampling import Resamples
from snellen_evaluator.scoring import score
from snellen_platform.challenges import versions
from snellen_platform.challenges.models import Dataset, Task, TruthVersion
from snellen_platform.leaderboards.models import Entry, Score
from snellen_platform.leaderboards.standings import is_outdone, refresh
from snellen_platform.work import blobs

RESAMPLES = 1000


class Outdated(Exception):
    """The labels or the rules changed during scoring. Score again."""


def rules_digest(task: Task) -> str:
    return hashlib.sha256(json.dumps(task.rules_json, sort_keys=True).encode()).hexdigest()


@lru_cache(maxsize=8)
def _resamples(cases: str, seed: int) -> Resamples:
    return Resamples(versions.cases_of(cases), count=RESAMPLES, seed=seed)


def resamples_for(task: Task, version: TruthVersion) -> Resamples:
    return _resamples(version.cases, task.challenge.seed)


def resamples_of(scored: Score) -> Resamples:
    """Shared by all entries of a dataset, which is what pairs their comparisons."""
    return _resamples(scored.truth.cases, scored.seed)


def stats_of(scored: Score) -> CaseStats:
    with blobs.open_blob(scored.stats) as file:
        return dict(np.load(file, allow_pickle=False))


def answers_of(entry: Entry, version: TruthVersion) -> Any:
    """An entry's predictions for a version's cases, which a correction may have thinned."""
    rules, answered = entry.round.task.rules, versions.cases_of(entry.answered.cases).cases
    stored = versions.read_answers(rules, entry.predictions, answered)
    return rules.gather([(answered, stored)], versions.cases_of(version.cases).cases)


def assess(task: Task, version: TruthVersion, answers: Any) -> Score:
    """Score answers that are in the order of the version's cases. The row is not yet saved."""
    stats: Any = task.rules.tally(versions.read_truth(task.rules, version), answers)
    resamples = resamples_for(task, version)
    scores = score(task.rules, stats, resamples)
    return Score(
        truth=version,
        rules_digest=rules_digest(task),
        seed=task.challenge.seed,
        resamples=RESAMPLES,
        unit=resamples.unit,
        value=scores.metrics["score"].value,
        metrics={key: estimate.model_dump() for key, estimate in scores.metrics.items()},
        notes=list(scores.notes),
        draws=scores.draws.astype("<f8").tobytes(),
        stats=blobs.put_written(lambda path: np.savez(path, **stats), ".npz"),
    )


def prepare(entry: Entry, version: TruthVersion, answers: Any) -> Score:
    """The slow half of adding an entry. It needs no transaction."""
    task = entry.round.task
    cases = versions.cases_of(version.cases).cases
    entry.answered, entry.predictions = version, versions.store_answers(task.rules, answers, cases)
    return assess(task, version, answers)


@transaction.atomic
def publish(entry: Entry, scored: Score) -> None:
    dataset = Dataset.objects.select_for_update().get(pk=entry.round.dataset_id)
    if dataset.truth_id != scored.truth_id or rules_digest(dataset.task) != scored.rules_digest:
        raise Outdated
    entry.save()
    scored.entry = entry
    scored.save()
    entry.score = scored
    entry.save(update_fields=["score"])
    if not is_outdone(entry):
        refresh(entry.round)
