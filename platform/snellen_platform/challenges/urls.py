from django.urls import path

from snellen_platform.challenges import views

urlpatterns = [
    path("", views.home, name="home"),
    path("c/<slug:slug>/", views.challenge, name="challenge"),
    path("c/<slug:slug>/pages/<slug:page>/", views.page, name="page"),
    path("c/<slug:slug>/data/<slug:task>/<slug:dataset>/<name>", views.download, name="download"),
]
