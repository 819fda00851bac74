from django.db.models import Count, Q
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from snellen_platform.challenges.access import viewer_of, visible_challenges
from snellen_platform.challenges.downloads import files_of
from snellen_platform.challenges.models import Dataset, Team


def home(request: HttpRequest) -> HttpResponse:
    approved = Count("teams", filter=Q(teams__state=Team.State.APPROVED))
    challenges = visible_challenges(request.user).annotate(team_count=approved)
    listed = challenges.order_by("-created_at").prefetch_related("tasks")
    return render(request, "challenges/home.html", {"challenges": listed})


def challenge(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    rounds = list(viewer.rounds())
    tasks = [
        {
            "task": task,
            "rounds": [round for round in rounds if round.task_id == task.pk],
            "datasets": [
                (dataset, list(files_of(dataset)) if viewer.may_download(dataset) else [])
                for dataset in task.datasets.all()
            ],
        }
        for task in viewer.challenge.tasks.prefetch_related("datasets__truth__images")
    ]
    context = {"viewer": viewer, "tasks": tasks, "phases": viewer.challenge.phases.all()}
    return render(request, "challenges/challenge.html", context)


def page(request: HttpRequest, slug: str, page: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    shown = get_object_or_404(viewer.challenge.pages, slug=page)
    return render(request, "challenges/page.html", {"viewer": viewer, "shown": shown})


def download(request: HttpRequest, slug: str, task: str, dataset: str, name: str) -> FileResponse:
    viewer = viewer_of(request.user, slug)
    wanted = get_object_or_404(
        Dataset, task__challenge=viewer.challenge, task__slug=task, slug=dataset
    )
    files = files_of(wanted)
    if not viewer.may_download(wanted) or name not in files:
        raise Http404
    return FileResponse(files[name](), as_attachment=True, filename=f"{task}-{dataset}-{name}")
