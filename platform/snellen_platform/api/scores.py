"""Scores and leaderboards as data."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet
from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header
from pydantic import Field

from snellen_evaluator.text import spreadsheet
from snellen_platform.api.shapes import Output, paged
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import Round
from snellen_platform.leaderboards import table
from snellen_platform.leaderboards.models import Entry, Standing
from snellen_platform.submissions.models import Part
from snellen_platform.uploads.refusals import Refusal


class Estimate(Output):
    """With its 95% interval. What is undefined is null."""

    value: float | None
    low: float | None
    high: float | None


class Score(Output):
    metrics: dict[str, Estimate]
    notes: list[str]
    seconds_per_image: float | None
    hardware: str
    runtime: str
    dataset_version: int
    dataset_sha256: str
    seed: int
    resamples: int
    resampling_unit: str
    submission_sha256: str | None = Field(description="Only for its team and the organisers.")


class Row(Score):
    rank: int | None
    rank_low: int | None
    rank_high: int | None
    chance_of_first: float | None
    team: str | None
    name: str
    kind: str
    caveat: str
    entry: int
    submitted_at: datetime


class Leaderboard(Output):
    challenge: str
    task: str
    phase: str
    synthetic: bool
    embargoed: bool = Field(description="If true, only organisers get this reply.")
    formula: str
    lower_is_better: bool
    titles: dict[str, str] = Field(description="Of each metric, by its key.")
    columns: list[str] = Field(description="The metrics that the page shows beside the score.")
    count: int
    page: int
    pages: int
    items: list[Row]


def titles_of(viewer: Viewer, round: Round) -> dict[str, str]:
    return {"score": "Score"} | {m.key: m.title for m in table.visible_metrics(viewer, round.task)}


def score_of(entry: Entry, keys: list[str], *, runtime: str, file: str | None) -> dict[str, Any]:
    score = entry.score
    assert score
    return {
        "metrics": {key: score.metrics[key] for key in keys},
        "notes": score.notes,
        "seconds_per_image": entry.seconds_per_image,
        "hardware": entry.hardware,
        "runtime": runtime,
        "dataset_version": score.truth.number,
        "dataset_sha256": score.truth.digest,
        "seed": score.seed,
        "resamples": score.resamples,
        "resampling_unit": score.unit,
        "submission_sha256": file,
    }


def leaderboard(viewer: Viewer, round: Round, page: int | None = None) -> Leaderboard:
    """One page of it, or all."""
    if not viewer.sees_scores(round):
        raise Refusal(403, "embargoed", "These results are under embargo until they are published.")
    titles, runtimes = titles_of(viewer, round), _runtimes(round)
    standings: QuerySet[Any] = (
        table.visible_standings(viewer, round)
        .select_related("entry__score__truth")
        .annotate(file=F("entry__run__submission__file"))
    )

    def row(standing: Standing) -> dict[str, Any]:
        entry = standing.entry
        own = viewer.is_organiser or (viewer.team is not None and entry.team == viewer.team)
        runtime = ", ".join(sorted(runtimes[entry.pk]))
        file = vars(standing)["file"] if own else None
        return score_of(entry, list(titles), runtime=runtime, file=file) | {
            "rank": standing.rank,
            "rank_low": standing.rank_low,
            "rank_high": standing.rank_high,
            "chance_of_first": standing.first,
            "team": entry.team and entry.team.name,
            "name": entry.name,
            "kind": entry.kind,
            "caveat": entry.caveat,
            "entry": entry.pk,
            "submitted_at": entry.submitted_at,
        }

    if page:
        listed = paged(standings, page, row)
    else:
        items = list(map(row, standings))
        listed = {"count": len(items), "page": 1, "pages": 1, "items": items}
    return Leaderboard(
        challenge=viewer.challenge.slug,
        task=round.task.slug,
        phase=round.phase.slug,
        synthetic=viewer.challenge.synthetic,
        embargoed=round.phase.embargoed,
        formula=round.task.rules.formula(),
        lower_is_better=round.task.rules.metric("score").lower_is_better,
        titles=titles,
        columns=[metric.key for metric in table.columns(round.task)],
        **listed,
    )


def download(viewer: Viewer, round: Round, format: str) -> HttpResponse:
    if format not in ("csv", "json"):
        raise Http404
    board = leaderboard(viewer, round)
    if format == "csv":
        # Without the byte-order mark, Excel garbles all that is not ASCII.
        response = HttpResponse(_csv(board).encode("utf-8-sig"), "text/csv; charset=utf-8")
    else:
        response = HttpResponse(board.model_dump_json(indent=2), "application/json")
    name = f"{'-'.join(round.slugs)}.{format}"
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


def _runtimes(round: Round) -> dict[int, set[str]]:
    found = defaultdict(set)
    parts = Part.objects.filter(run__entry__standing__round=round).exclude(runtime="")
    for entry, runtime in parts.values_list("run__entry", "runtime"):
        found[entry].add(runtime)
    return found


def _csv(board: Leaderboard) -> str:
    first = ["rank", "team", "name", "kind", "caveat"]
    last = [field for field in Row.model_fields if field not in (*first, "metrics", "notes")]
    ends = [f"{key}{end}" for key in board.titles for end in ("", "_low", "_high")]
    lines: list[list[object]] = [[*first, *ends, *last, "synthetic"]]
    for row in board.items:
        cells = row.model_dump(mode="json")
        numbers = [number for each in cells["metrics"].values() for number in each.values()]
        lines.append([*map(cells.get, first), *numbers, *map(cells.get, last), board.synthetic])
    return spreadsheet(lines)
