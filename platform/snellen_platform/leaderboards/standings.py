"""Which entries a leaderboard holds, and in what order."""

from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from snellen_evaluator.ranking import ranks, standings
from snellen_platform.challenges.models import Dataset, Round, Team
from snellen_platform.leaderboards.models import Entry, Standing


def best_first(round: Round, entries: QuerySet[Entry]) -> list[dict[str, Any]]:
    """Equal scores list the earlier submission first, and undefined ones come last."""
    rows: Any = entries.order_by("submitted_at", "pk").values("pk", "kind", "team", "score__value")
    values = np.array([[row["score__value"] for row in rows]], np.float64)
    order = ranks(values, lower_is_better=round.task.rules.metric("score").lower_is_better)[0]
    return [rows[int(i)] for i in order.argsort(kind="stable")]


def is_outdone(entry: Entry) -> bool:
    """Whether a new model leaves the rows as they are, since its team's row is better."""
    own = entry.round.entries.filter(team=entry.team_id or 0, kind=Entry.Kind.MODEL, listed=True)
    best = best_first(entry.round, own)[:1] if entry.kind == Entry.Kind.MODEL else []
    return any(Standing.objects.filter(entry=row["pk"]).exists() for row in best)


@transaction.atomic
def refresh(round: Round) -> None:
    # One writer at a time, or each would miss the other's entry.
    Dataset.objects.select_for_update().get(pk=round.dataset_id)
    listed = round.entries.filter(listed=True).exclude(team__state=Team.State.DISQUALIFIED)
    rows, ranked = [], {}
    for row in best_first(round, listed):
        if row["kind"] != Entry.Kind.MODEL:
            rows.append(row["pk"])
        elif row["team"] not in ranked:
            ranked[row["team"]] = row
            rows.append(row["pk"])
    models = [row["pk"] for row in ranked.values()]
    draws = dict(Entry.objects.filter(pk__in=models).values_list("pk", "score__draws"))
    places = standings(
        [row["score__value"] for row in ranked.values()],
        [np.frombuffer(draws[pk], "<f8") for pk in models],
        lower_is_better=round.task.rules.metric("score").lower_is_better,
    )
    place_of = {pk: dict(place) for pk, place in zip(models, places, strict=True)}
    round.standings.all().delete()
    Standing.objects.bulk_create(
        Standing(round=round, position=position, entry_id=pk, **place_of.get(pk, {}))
        for position, pk in enumerate(rows)
    )
