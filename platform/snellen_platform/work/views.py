from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRefresh

from snellen_platform.work.models import Chore


@login_required
def chore(request: HttpRequest, pk: UUID) -> HttpResponse:
    chore = get_object_or_404(Chore, pk=pk, owner=request.user)
    if chore.state != Chore.State.WAITING and "HX-Request" in request.headers:
        return HttpResponseClientRefresh()
    if chore.result_url:
        return redirect(chore.result_url)
    return render(request, "work/chore.html", {"chore": chore})
