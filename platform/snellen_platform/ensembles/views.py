from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from snellen_evaluator.ensembles.greedy import MAX_SELECTED, searchable
from snellen_evaluator.ensembles.methods import TITLES
from snellen_evaluator.ensembles.recipes import Recipe
from snellen_platform.challenges.access import Viewer, organiser_of, viewer_of
from snellen_platform.challenges.forms import errors_as_messages
from snellen_platform.ensembles import building, results, searching
from snellen_platform.ensembles.choosing import validation_of
from snellen_platform.ensembles.forms import MAX_LISTED, EnsembleForm
from snellen_platform.ensembles.models import Ensemble, Search
from snellen_platform.leaderboards import table
from snellen_platform.submissions.models import Run


def ensembles(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    round = viewer.round(task, phase)
    form = EnsembleForm(round, request.POST)
    if "HX-Request" in request.headers:
        return render(request, "ensembles/methods.html", {"form": form})
    if request.method == "POST":
        with errors_as_messages(request):
            return redirect(form.start(viewer))
    built = Ensemble.objects.filter(entry__round=round).order_by("entry__standing__position")
    context = {
        "viewer": viewer,
        "round": round,
        "form": form,
        "limit": MAX_LISTED,
        "built": built.select_related("entry__score").defer("analysis", "entry__score__draws"),
        "search": Search.objects.filter(round=round).first(),
        "running": round.runs.filter(state__in=Run.ACTIVE).count(),
        "no_search": searching.why_not(round),
        "source": validation_of(round),
        "test": round.task.rounds.filter(phase__follows=round.phase).first(),
        "searchable": {key: TITLES[key] for key in searchable(round.task.rules)},
        "limits": (searching.MAX_CANDIDATES, searching.PER_TEAM, MAX_SELECTED),
    }
    return render(request, "ensembles/ensembles.html", context)


def search(request: HttpRequest, slug: str, task: str, phase: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    round = viewer.round(task, phase)
    if "HX-Request" in request.headers:
        found = Search.objects.filter(round=round).first()
        if not found or found.problem:
            return HttpResponseClientRefresh()
        running = round.runs.filter(state__in=Run.ACTIVE).count()
        return render(request, "ensembles/progress.html", {"search": found, "running": running})
    with errors_as_messages(request):
        if "stop" in request.POST:
            searching.stop(viewer, round)
        elif request.method == "POST":
            searching.start(viewer, round, request.POST.get("method", ""))
    return redirect("ensembles", *round.slugs)


def _find(viewer: Viewer, pk: int) -> Ensemble:
    entry = get_object_or_404(table.visible_entries(viewer), pk=pk)
    return get_object_or_404(Ensemble, entry=entry)


def ensemble(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    found = _find(viewer, pk)
    entry, rules = found.entry, found.entry.round.task.rules
    recipe, allowed = Recipe.parse(rules, found.method), results.sees_members(viewer, found)
    analysis, problem = results.shown(found) if allowed else (None, "")
    context = {
        "viewer": viewer,
        "ensemble": found,
        "entry": entry,
        "recipe": recipe,
        "rule": recipe.rule(rules),
        "lower_is_better": rules.metric("score").lower_is_better,
        "allowed": allowed,
        "analysis": analysis,
        "problem": problem,
    }
    if analysis:
        entries = dict(found.members.values_list("name", "entry"))
        gaps = [member.adds for member in analysis.members]
        bars = table.bars([{"value": g.difference, "low": g.low, "high": g.high} for g in gaps], 0)
        links = [entries[member.name] for member in analysis.members]
        context["members"] = list(zip(analysis.members, bars, links, strict=True))
    return render(request, "ensembles/ensemble.html", context)


@require_POST
def remove(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    found = _find(viewer, pk)
    building.remove(viewer, found)
    messages.success(request, f"“{found}” is removed.")
    return redirect("ensembles", *found.entry.round.slugs)
