from django.urls import URLPattern, path, re_path

from snellen_platform.api import views
from snellen_platform.api.description import api
from snellen_platform.api.errors import in_json

routes = api.urls
for route in routes[0]:
    assert isinstance(route, URLPattern)
    route.callback = in_json(route.callback)

urlpatterns = [
    path("tokens/", views.tokens, name="tokens"),
    path("tokens/<int:pk>/revoke/", views.revoke, name="token-revoke"),
    path(
        "c/<slug:slug>/leaderboards/<slug:task>/<slug:phase>.<slug:format>",
        views.download,
        name="leaderboard-download",
    ),
    path("api/", views.docs, name="api-docs"),
    path("api/", routes),
    re_path(r"^api/(?P<rest>[\s\S]+)", views.unknown, name="api-unknown"),
]
