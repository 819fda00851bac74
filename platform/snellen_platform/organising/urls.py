from django.urls import URLPattern, URLResolver, include, path

from snellen_platform.organising.views import (
    correcting,
    people,
    phases,
    uploading,
    watching,
    writing,
)

_dataset = [
    path("", uploading.dataset, name="organise-dataset"),
    path("correct/", correcting.correct, name="correct"),
    path("correct/photo.jpg", correcting.photo, name="correct-photo"),
    path("versions/<int:number>/", correcting.correction, name="correction"),
]
_organise: list[URLPattern | URLResolver] = [
    path("", watching.overview, name="organise"),
    path("queue/", watching.queue, name="organise-queue"),
    path("audit/", watching.audit, name="organise-audit"),
    path("details/", writing.challenge, name="organise-details"),
    path("delete/", writing.delete, name="organise-delete"),
    path("new-page/", writing.page, name="organise-new-page"),
    path("pages/<slug:page>/", writing.page, name="organise-page"),
    path("new-phase/", phases.new_phase, name="organise-new-phase"),
    path("phases/<slug:phase>/", phases.phase, name="organise-phase"),
    path("phases/<slug:phase>/<slug:action>/", phases.act, name="organise-phase-action"),
    path("tasks/", uploading.data, name="organise-data"),
    path("tasks/<slug:task>/", writing.task, name="organise-task"),
    path("tasks/<slug:task>/<slug:dataset>/", include(_dataset)),
    path("teams/", people.teams, name="organise-teams"),
    path("teams/<int:pk>/", people.team, name="organise-team"),
    path("teams/<int:pk>/<slug:action>/", people.act, name="organise-team-action"),
    path("people/", people.people, name="organise-people"),
    path("people/<int:pk>/remove/", people.remove, name="organise-remove"),
    path("people/reset/", people.reset, name="organise-reset"),
]
urlpatterns = [
    path("new/", uploading.create, name="create"),
    path("new/<int:pk>/", uploading.create_again, name="create-again"),
    path("preview/", writing.preview, name="preview"),
    path("c/<slug:slug>/organise/", include(_organise)),
]
