from django.urls import path

from snellen_platform.readers import desk_views, views

STUDY = "c/<slug:slug>/leaderboards/<slug:task>/<slug:phase>/study/"
DESK = "c/<slug:slug>/reading/<int:pk>/"

urlpatterns = [
    path(STUDY, views.study, name="study"),
    path(f"{STUDY}figures/<slug:key>.svg", views.figure, name="study_figure"),
    path(f"{STUDY}settings/", views.set_up, name="study_settings"),
    path(f"{STUDY}readers/", views.readers, name="study_readers"),
    path(f"{STUDY}readers/<int:pk>/<slug:act>/", views.act, name="study_act"),
    path(f"{STUDY}reads.zip", views.download, name="study_download"),
    path("c/<slug:slug>/reading/", desk_views.reading, name="reading"),
    path(DESK, desk_views.desk, name="desk"),
    path(f"{DESK}<slug:token>.png", desk_views.photo, name="desk_photo"),
    path(f"{DESK}<slug:token>.json", desk_views.answer, name="desk_answer"),
]
