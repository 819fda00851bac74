from django.urls import path

from snellen_platform.leaderboards import views

urlpatterns = [
    path(
        "c/<slug:slug>/leaderboards/<slug:task>/<slug:phase>/",
        views.leaderboard,
        name="leaderboard",
    ),
    path("c/<slug:slug>/entries/<int:pk>/", views.entry, name="entry"),
    path("c/<slug:slug>/entries/<int:pk>/figures/<slug:key>.svg", views.figure, name="figure"),
]
