from django.urls import path

from snellen_platform.starters import views

urlpatterns = [path("c/<slug:slug>/kits/<slug:task>.zip", views.starter_kit, name="starter-kit")]
