from django.conf import settings
from django.urls import include, path

urlpatterns = [path("", include(f"snellen_platform.{app}.urls")) for app in settings.SNELLEN_APPS]
