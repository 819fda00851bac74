"""Puts a corrected truth in force: every entry is scored again, and all switch over at once."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from snellen_evaluator.cases import Truth
from snellen_evaluator.errors import InputError, count
from snellen_evaluator.kinds.rules import Rules
from snellen_platform.accounts.models import User
from snellen_platform.challenges import versions
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Dataset, Round, TruthVersion
from snellen_platform.leaderboards.models import Entry, Score
from snellen_platform.leaderboards.scoring import answers_of, assess
from snellen_platform.leaderboards.standings import refresh
from snellen_platform.organising.models import ChangedCase, Move, dataset_url
from snellen_platform.work import chores

# From the truth in force, and the images that earlier corrections dropped, to the new truth.
Correct = Callable[[Truth[Any], frozenset[str]], Truth[Any]]


def put_in_force(dataset_id: int, correct: Correct, user: User, note: str) -> str:
    """The address of what changed. If another correction lands first, this one is laid over it."""
    while True:
        dataset = Dataset.objects.select_related("task__challenge", "truth").get(pk=dataset_id)
        rules, current = dataset.task.rules, dataset.truth
        assert current
        old = versions.read_truth(rules, current)
        asked = {case.image for case in old.cases}
        new = correct(old, frozenset(versions.photo_index(current.images).keys() - asked))
        if not new.cases:
            raise InputError("That would leave the dataset with no cases.")
        version = versions.store_truth(rules, new, current.images)
        version.note = note
        if version.digest == current.digest:
            if current.note != note:
                raise InputError("The labels are already exactly so.")
            # It was asked twice, or its worker died just after the switch.
            return dataset_url(dataset, "correction", current.number)
        changes = list(_changes(rules, old, new))
        scores: dict[int, Score] = {}
        # The second pass takes what landed during the first, so that little is left for the lock.
        for _ in range(2):
            _score_rest(dataset, version, scores)
        with transaction.atomic():
            if Dataset.objects.select_for_update().get(pk=dataset_id).truth_id != current.pk:
                continue
            _score_rest(dataset, version, scores)
            _switch(dataset, version, scores)
            for change in changes:
                change.version = version
            ChangedCase.objects.bulk_create(changes)
            Viewer(dataset.task.challenge, user).record(
                f"Corrected {count(len(changes), 'case')} of {dataset}, making {version}: {note}"
            )
        return dataset_url(dataset, "correction", version.number)


def _entries(dataset: Dataset) -> QuerySet[Entry]:
    return Entry.objects.filter(round__dataset=dataset).select_related("answered", "round__task")


def _score_rest(dataset: Dataset, version: TruthVersion, scores: dict[int, Score]) -> None:
    rest = [entry for entry in _entries(dataset) if entry.pk not in scores]
    for entry in chores.track(rest, "Scoring entries again", len(rest)):
        scores[entry.pk] = assess(dataset.task, version, answers_of(entry, version))


def _switch(dataset: Dataset, version: TruthVersion, scores: dict[int, Score]) -> None:
    before = {round: _places(round) for round in dataset.rounds.all()}
    versions.add_version(dataset, version)
    for entry in _entries(dataset):
        entry.score = scored = scores[entry.pk]
        scored.entry, scored.truth = entry, version
        scored.save()
        entry.save(update_fields=["score"])
    for round, old in before.items():
        refresh(round)
        Move.objects.bulk_create(
            Move(
                version=version,
                round=round,
                team_id=team,
                rank_before=old[team][0],
                score_before=old[team][1],
                rank_after=rank,
                score_after=score,
            )
            for team, (rank, score) in _places(round).items()
            if team in old
        )


def _places(round: Round) -> dict[int, tuple[int | None, float | None]]:
    ranked = round.standings.filter(entry__kind=Entry.Kind.MODEL, entry__team__isnull=False)
    rows = ranked.values_list("entry__team", "rank", "entry__score__value")
    return {team: (rank, score) for team, rank, score in rows}


def _changes(rules: Rules[Any], old: Truth[Any], new: Truth[Any]) -> Iterator[ChangedCase]:
    """A case has changed if its old label, taken as an answer, is no longer a perfect one."""
    was, now = rules.tally(old, old.answers), rules.tally(new, new.answers)
    across = rules.tally(new, rules.gather([(old.cases, old.answers)], new.cases))
    rows = {case: row for row, case in enumerate(new.cases)}
    for old_row, case in enumerate(old.cases):
        row = rows.get(case)
        if row is None or any(
            not np.array_equal(now[key][row], across[key][row], equal_nan=True) for key in now
        ):
            before = rules.describe_case(was, old_row)[0]
            after = "" if row is None else rules.describe_case(now, row)[0]
            yield ChangedCase(image=case.image, lesion=case.lesion, before=before, after=after)
