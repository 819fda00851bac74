from django.urls import include, path

from snellen_platform.accounts import views

urlpatterns = [
    path("setup/<str:token>/", views.setup, name="setup"),
    path("accounts/", include("allauth.urls")),
]
