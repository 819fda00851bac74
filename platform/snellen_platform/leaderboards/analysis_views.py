"""The pages beside a leaderboard."""

from django import forms
from django.core.paginator import Paginator
from django.db.models import F, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from snellen_evaluator.comparison import ALPHA
from snellen_platform.challenges.access import Viewer, organiser_of, viewer_of
from snellen_platform.challenges.models import Round
from snellen_platform.leaderboards import analysis, table
from snellen_platform.leaderboards.drawing import figure_response
from snellen_platform.leaderboards.models import Entry


def _scored_round(viewer: Viewer, task: str, phase: str) -> Round:
    round = viewer.round(task, phase)
    if not viewer.sees_scores(round):
        raise Http404
    return round


def ranking(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    round = _scored_round(viewer, task, phase)
    context: dict[str, object] = {"viewer": viewer, "round": round, "alpha": ALPHA}
    if len(field := analysis.field_of(round)) > 1:
        result = analysis.ranking(round, field)
        page = Paginator(result.pairs, 50).get_page(request.GET.get("page"))
        drawn = table.bars([{"value": p.difference, "low": p.low, "high": p.high} for p in page], 0)
        entries = [(field[p.first].entry_id, field[p.second].entry_id) for p in page]
        context |= {
            "result": result,
            "page": page,
            "pairs": list(zip(page, drawn, entries, strict=True)),
            "leaders": analysis.LEADERS,
        }
    return render(request, "leaderboards/ranking.html", context)


def stability(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    round = _scored_round(viewer_of(request.user, slug), task, phase)
    field = analysis.field_of(round)
    return figure_response(
        analysis.source(field),
        "rank-stability",
        lambda: [analysis.stability(round, field)] if len(field) > 1 else [],
    )


class PairForm(forms.Form):
    first = forms.ModelChoiceField(Entry.objects.none(), empty_label=None)
    second = forms.ModelChoiceField(Entry.objects.none(), empty_label=None)


def compare(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    round = _scored_round(viewer, task, phase)
    entries = table.visible_entries(viewer).filter(round=round)
    ranked_first = round.standings.order_by(F("rank").asc(nulls_last=True), "position")
    top = list(ranked_first.values_list("entry", flat=True)[:2]) * 2 or [0, 0]
    picked = {
        "first": request.GET.get("first", top[0]),
        "second": request.GET.get("second", top[1]),
    }
    form = PairForm(picked)
    for name in picked:
        form.fields[name].queryset = entries  # type: ignore[attr-defined]
    context: dict[str, object] = {"viewer": viewer, "round": round}
    if form.is_valid():
        first, second = form.cleaned_data.values()
        # A list of every entry would grow with the challenge; any other comes by its own page.
        offered = entries.filter(Q(standing__isnull=False) | Q(pk__in=[first.pk, second.pk]))
        options = offered.order_by("standing__position").values_list(
            "pk", "team__name", "name", "caveat"
        )
        keys = {"score", *(metric.key for metric in table.visible_metrics(viewer, round.task))}
        metrics = analysis.comparison(round, first.score, second.score).metrics
        context |= {
            "sides": {"first": first, "second": second},
            "options": list(options),
            "metrics": [metric for metric in metrics if metric.key in keys],
        }
    elif request.GET:
        raise Http404
    return render(request, "leaderboards/compare.html", context)


def subgroups(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    round = viewer.round(task, phase)
    truth = round.dataset.truth
    columns = analysis.group_columns(truth.cases) if truth else []
    column = request.GET["by"] if request.GET.get("by") in columns else next(iter(columns), None)
    standings = table.visible_standings(viewer, round).select_related("entry__score__truth")
    page = Paginator(standings, 20).get_page(request.GET.get("page"))
    rows = [
        (standing.entry, analysis.groups(round, standing.entry.score, column))
        for standing in page
        if column and standing.entry.score
    ]
    context = {"viewer": viewer, "round": round, "page": page, "rows": rows}
    return render(
        request, "leaderboards/subgroups.html", context | {"columns": columns, "by": column}
    )


def entry_subgroups(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    entry = get_object_or_404(table.visible_entries(viewer), pk=pk)
    assert entry.score
    columns = analysis.group_columns(entry.score.truth.cases)
    keys = ["score", *(metric.key for metric in table.columns(entry.round.task))]
    sections = []
    for result in (analysis.groups(entry.round, entry.score, column) for column in columns):
        shown = (result.overall, *result.groups)
        drawn = table.bars([dict(group.metrics["score"]) for group in shown])
        cells = ([group.metrics[key] for key in keys] for group in shown)
        sections.append((result.column, list(zip(shown, drawn, cells, strict=True))))
    context = {"viewer": viewer, "entry": entry, "columns": table.columns(entry.round.task)}
    return render(request, "leaderboards/entry_subgroups.html", context | {"sections": sections})


def hard_cases(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    round = viewer.round(task, phase)
    context: dict[str, object] = {"viewer": viewer, "round": round}
    if field := analysis.field_of(round):
        result = analysis.hardest(round, field)
        page = Paginator(result.cases, 12).get_page(request.GET.get("page"))
        context |= {"result": result, "page": page, "leaders": analysis.LEADERS}
    return render(request, "leaderboards/hard_cases.html", context)


def case_photo(request: HttpRequest, slug: str, task: str, phase: str, index: int) -> HttpResponse:
    round = organiser_of(request.user, slug).round(task, phase)
    field, truth = analysis.field_of(round), round.dataset.truth
    if not (field and truth and index < truth.count):
        raise Http404
    jpeg = analysis.photo(round, field, index)
    return HttpResponse(jpeg, "image/jpeg", headers={"Cache-Control": "private, no-store"})
