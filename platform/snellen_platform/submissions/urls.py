from django.urls import path

from snellen_platform.submissions import submit, views

urlpatterns = [
    path("c/<slug:slug>/submit/<slug:task>/<slug:phase>/", submit.submit, name="submit"),
    path(
        "c/<slug:slug>/submit/<slug:task>/<slug:phase>/uploads/",
        submit.uploads,
        name="submit-uploads",
    ),
    path("c/<slug:slug>/submissions/", views.submissions, name="submissions"),
    path("c/<slug:slug>/submissions/<int:pk>/", views.submission, name="submission"),
    path("c/<slug:slug>/submissions/<int:pk>/<slug:action>/", views.act, name="submission-action"),
]
