from django.urls import path

from snellen_platform.teams import views

urlpatterns = [path("c/<slug:slug>/join/", views.join, name="join")]
