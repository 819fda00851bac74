from django.urls import path

from snellen_platform.leaderboards import analysis_views, views

ROUND = "c/<slug:slug>/leaderboards/<slug:task>/<slug:phase>/"
ENTRY = "c/<slug:slug>/entries/<int:pk>/"

urlpatterns = [
    path(ROUND, views.leaderboard, name="leaderboard"),
    path(ROUND + "ranking/", analysis_views.ranking, name="ranking"),
    path(ROUND + "ranking/stability.svg", analysis_views.stability, name="stability"),
    path(ROUND + "compare/", analysis_views.compare, name="compare"),
    path(ROUND + "subgroups/", analysis_views.subgroups, name="subgroups"),
    path(ROUND + "hard-cases/", analysis_views.hard_cases, name="hard-cases"),
    path(ROUND + "hard-cases/<int:index>.jpg", analysis_views.case_photo, name="case-photo"),
    path(ENTRY, views.entry, name="entry"),
    path(ENTRY + "subgroups/", analysis_views.entry_subgroups, name="entry-subgroups"),
    path(ENTRY + "figures/<slug:key>.svg", views.figure, name="figure"),
]
