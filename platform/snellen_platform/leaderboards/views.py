from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from snellen_platform.challenges.access import Viewer, organiser_of, viewer_of
from snellen_platform.leaderboards import table
from snellen_platform.leaderboards.drawing import figure_response
from snellen_platform.leaderboards.models import Entry
from snellen_platform.leaderboards.scoring import stats_of

PAGE_ROWS = 50


def leaderboard(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    round = viewer.round(task, phase)
    standings = table.visible_standings(viewer, round)
    page = Paginator(standings, PAGE_ROWS).get_page(request.GET.get("page"))
    rows = table.rows(round.task, list(page))
    context = {
        "viewer": viewer,
        "round": round,
        "sees_scores": viewer.sees_scores(round),
        "columns": table.columns(round.task),
        "rows": rows,
        "page": page,
        "method": rows[0].entry.score if rows else None,
    }
    return render(request, "leaderboards/leaderboard.html", context)


def entry(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    entry = get_object_or_404(table.visible_entries(viewer), pk=pk)
    context = {"viewer": viewer, "entry": entry, "result": result(viewer, entry)}
    return render(request, "leaderboards/entry.html", context)


def result(viewer: Viewer, entry: Entry) -> dict[str, Any]:
    """What `leaderboards/result.html` shows."""
    task, score = entry.round.task, entry.score
    assert score
    metrics = [(m, score.metrics[m.key]) for m in table.visible_metrics(viewer, task)]
    defined = [pair for pair in metrics if pair[1]["value"] is not None]
    return {
        "entry": entry,
        "overall": [pair for pair in defined if "/" not in pair[0].key],
        "detailed": [pair for pair in defined if "/" in pair[0].key],
        "plots": task.rules.plots(stats_of(score)) if viewer.is_organiser else (),
    }


def figure(request: HttpRequest, slug: str, pk: int, key: str) -> HttpResponse:
    entry = get_object_or_404(table.visible_entries(organiser_of(request.user, slug)), pk=pk)
    score = entry.score
    assert score
    return figure_response(
        (score.stats, score.rules_digest),
        key,
        lambda: entry.round.task.rules.plots(stats_of(score)),
    )
