"""What load balancers and Prometheus ask."""

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from snellen_platform.operations.metrics import Metrics
from snellen_platform.operations.models import Stamp
from snellen_platform.policy import View

HEALTH, METRICS = "/health", "/metrics"


def answer_probes(view: View) -> View:
    """Middleware, since probes come by plain HTTP to an address that is not the site's."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        if request.path == HEALTH:
            return _health()
        if request.path == METRICS and settings.SNELLEN_METRICS_TOKEN:
            return _metrics(request)
        return view(request)

    return respond


def _health() -> HttpResponse:
    """The broker is not asked: without it, pages and uploads still work."""
    try:
        Stamp.objects.exists()
    except DatabaseError:
        return _plain("unavailable\n", 503)
    return _plain("ok\n", 200)


def _metrics(request: HttpRequest) -> HttpResponse:
    expected = f"Bearer {settings.SNELLEN_METRICS_TOKEN}"
    if not constant_time_compare(request.headers.get("Authorization", ""), expected):
        refusal = _plain("Send the metrics token as a bearer token.\n", 401)
        refusal["WWW-Authenticate"] = "Bearer"
        return refusal
    return _plain(generate_latest(Metrics()).decode(), 200, CONTENT_TYPE_LATEST)


def _plain(text: str, status: int, kind: str = "text/plain") -> HttpResponse:
    return HttpResponse(text, kind, status, headers={"Cache-Control": "no-store"})
