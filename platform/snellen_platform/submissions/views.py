from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from snellen_platform.challenges.access import viewer_of
from snellen_platform.challenges.forms import errors_as_messages
from snellen_platform.leaderboards.views import PAGE_ROWS, result
from snellen_platform.submissions import actions
from snellen_platform.submissions.visibility import statuses, twins, visible_submissions


@login_required
def submissions(request: HttpRequest, slug: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    page = Paginator(visible_submissions(viewer), PAGE_ROWS).get_page(request.GET.get("page"))
    rows = [(submission, viewer.sees_scores(submission.round)) for submission in page]
    live = any(submission.run and submission.run.active for submission in page)
    context = {"viewer": viewer, "page": page, "rows": rows, "live": live}
    return render(request, "submissions/submissions.html", context)


@login_required
def submission(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    submission = get_object_or_404(visible_submissions(viewer), pk=pk)
    runs = statuses(viewer, submission)
    newest = {status.round.pk: status for status in reversed(runs) if status.entry}
    context = {
        "viewer": viewer,
        "submission": submission,
        "runs": [
            (status, status.entry and status in newest.values() and result(viewer, status.entry))
            for status in runs
        ],
        "live": any(status.active for status in runs),
        "actions": actions.offered(viewer, submission),
        "twins": twins(viewer, submission),
    }
    return render(request, "submissions/submission.html", context)


@login_required
@require_POST
def act(request: HttpRequest, slug: str, pk: int, action: str) -> HttpResponse:
    viewer = viewer_of(request.user, slug)
    submission = get_object_or_404(visible_submissions(viewer), pk=pk)
    if action not in actions.ACTIONS:
        raise Http404
    with errors_as_messages(request):
        actions.act(viewer, submission, action)
    return redirect(submission)
