"""Figures are drawn when first asked for, and stored."""

import threading
from collections.abc import Callable, Iterable

from django.http import Http404, HttpResponse

from snellen_evaluator.figures import Plot, render
from snellen_platform.policy import FIGURE_POLICY
from snellen_platform.work import blobs

# matplotlib's font and text caches are not safe across threads.
_drawing = threading.Lock()


def figure_response(
    source: tuple[object, ...], key: str, plots: Callable[[], Iterable[Plot]]
) -> HttpResponse:
    """`source` names everything that the plots depend on."""

    def draw() -> bytes:
        if not (plot := next((plot for plot in plots() if plot.key == key), None)):
            raise Http404
        with _drawing:
            return render(plot.draw(), "svg")

    headers = {"Content-Security-Policy": FIGURE_POLICY, "Cache-Control": "private, no-cache"}
    svg = blobs.derived(("figure", key, *source), draw)
    return HttpResponse(svg, content_type="image/svg+xml", headers=headers)
