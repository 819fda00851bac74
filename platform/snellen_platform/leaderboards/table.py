"""Lays stored scores out for a page. Nothing is computed here but where a bar is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from snellen_evaluator.kinds.rules import Metric
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round, Task
from snellen_platform.leaderboards.models import Entry, Standing

Estimate = dict[str, float | None]


@dataclass(frozen=True)
class Bar:
    """An interval and its estimate, in percent of a shared axis."""

    low: str
    value: str
    high: str
    zero: str = ""


@dataclass(frozen=True)
class Row:
    standing: Standing
    entry: Entry
    score: Estimate
    bar: Bar | None
    cells: list[Estimate]


def visible_standings(viewer: Viewer, round: Round) -> QuerySet[Standing]:
    if not viewer.sees_scores(round):
        return Standing.objects.none()
    return round.standings.select_related("entry__team", "entry__score").defer(
        "entry__score__draws"
    )


def visible_entries(viewer: Viewer) -> QuerySet[Entry]:
    """Those on a leaderboard that the viewer sees, and the viewer's own team's."""
    entries = Entry.objects.filter(round__task__challenge=viewer.challenge)
    if not viewer.is_organiser:
        own = entries.filter(team=viewer.team) if viewer.team else entries.none()
        # An ensemble may have had a team's model run on a set that the team never entered.
        own = own.exclude(run__purpose="member")
        entries = (entries.filter(standing__isnull=False) | own).filter(
            round__phase__embargoed=False
        )
    return entries.select_related("round__task__challenge", "round__phase", "team", "score__truth")


def named_rows(round: Round) -> dict[str, Entry]:
    """The leaderboard's entries, each under a name of its own. A team's model has the team's."""
    rows = round.standings.select_related("entry__team", "entry__score", "entry__round__task")
    found: dict[str, Entry] = {}
    for entry in (row.entry for row in rows.defer("entry__score__draws")):
        own = f"{entry.team}: {entry.name}" if entry.team else entry.name
        name = entry.team.name if entry.team and entry.kind == Entry.Kind.MODEL else own
        found[f"{name} #{entry.pk}" if name in found else name] = entry
    return found


def columns(task: Task) -> list[Metric]:
    return list(map(task.rules.metric, task.rules.beside_score(task.rules.metrics)))


def visible_metrics(viewer: Viewer, task: Task) -> list[Metric]:
    """Values per class would tell a team most of its confusion matrix."""
    rules = task.rules
    keys = rules.catalogue() if viewer.is_organiser else (*rules.ranking, *rules.metrics)
    return [rules.metric(key) for key in rules.catalogue() if key in keys]


def rows(task: Task, standings: Sequence[Standing]) -> list[Row]:
    metrics: list[Any] = [s.entry.score.metrics if s.entry.score else {} for s in standings]
    keys = [metric.key for metric in columns(task)]
    drawn = bars([stored["score"] for stored in metrics])
    return [
        Row(standing, standing.entry, stored["score"], bar, [stored[key] for key in keys])
        for standing, stored, bar in zip(standings, metrics, drawn, strict=True)
    ]


def bars(estimates: Sequence[Estimate], zero: float | None = None) -> list[Bar | None]:
    """With `zero`, the axis takes that in and marks it."""
    numbers = [
        number for estimate in estimates for number in estimate.values() if number is not None
    ]
    numbers += [] if zero is None else [zero]
    left, right = min(numbers, default=0), max(numbers, default=0)

    def place(number: float) -> str:
        return f"{4 + 92 * (number - left) / (right - left) if right > left else 50:.1f}%"

    def bar(estimate: Estimate) -> Bar | None:
        if (value := estimate["value"]) is None:
            return None
        low, high = (value if end is None else end for end in (estimate["low"], estimate["high"]))
        return Bar(place(low), place(value), place(high), "" if zero is None else place(zero))

    return list(map(bar, estimates))
