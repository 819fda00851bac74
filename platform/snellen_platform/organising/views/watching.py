from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from snellen_platform.challenges.access import organiser_of
from snellen_platform.challenges.models import Dataset, Team
from snellen_platform.organising.queue import queue_of
from snellen_platform.organising.schedule import why_not_publish
from snellen_platform.submissions.models import Run


def overview(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    challenge = viewer.challenge
    finals = Run.objects.filter(round__task__challenge=challenge, purpose=Run.Purpose.FINAL)
    failed = finals.filter(state__in=[Run.State.FAILED, Run.State.CANCELLED]).select_related(
        "submission__team", "submission__round__task__challenge", "round__task"
    )
    context = {
        "viewer": viewer,
        "phases": [(phase, why_not_publish(phase)) for phase in challenge.phases.all()],
        "waiting": challenge.teams.filter(state=Team.State.WAITING).count(),
        "empty": Dataset.objects.filter(task__challenge=challenge, truth=None).count(),
        "unscored": [
            run
            for run in failed
            if not run.round.entries.filter(run__submission=run.submission).exists()
        ],
    }
    return render(request, "organising/overview.html", context)


def queue(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    return render(request, "organising/queue.html", {"viewer": viewer, "queue": queue_of(viewer)})


def audit(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = organiser_of(request.user, slug)
    acts = viewer.challenge.acts.select_related("user").order_by("-pk")
    acts = acts.filter(text__icontains=request.GET.get("q", "").replace("\0", ""))
    page = Paginator(acts, 100).get_page(request.GET.get("page"))
    return render(request, "organising/audit.html", {"viewer": viewer, "page": page})
