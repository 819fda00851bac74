from django.contrib.auth.decorators import login_required
from django.http import FileResponse, HttpRequest

from snellen_platform.challenges.access import viewer_of
from snellen_platform.starters.kit import kit_response


@login_required
def starter_kit(request: HttpRequest, slug: str, task: str) -> FileResponse:
    return kit_response(request, viewer_of(request.user, slug), task)
