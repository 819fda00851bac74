from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase

View = Callable[[HttpRequest], HttpResponseBase]

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# Figures carry their own styles, and never a script.
FIGURE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


def content_security(view: View) -> View:
    def respond(request: HttpRequest) -> HttpResponseBase:
        response = view(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return respond


def headers_only(view: View) -> View:
    """Django leaves it to the server to drop the body of a HEAD, and gunicorn warns of each."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        response = view(request)
        if request.method == "HEAD" and isinstance(response, HttpResponse):
            response.content = b""
        return response

    return respond
