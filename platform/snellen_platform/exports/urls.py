from django.urls import path

from snellen_platform.exports import views

urlpatterns = [
    path("c/<slug:slug>/organise/export/", views.export, name="export"),
    path("c/<slug:slug>/organise/export.zip", views.download, name="export-download"),
]
