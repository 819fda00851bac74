from django.urls import include, path

APPS = ("work", "accounts", "challenges", "teams", "leaderboards", "submissions")

urlpatterns = [path("", include(f"snellen_platform.{app}.urls")) for app in APPS]
