from django.urls import path

from snellen_platform.work import views

urlpatterns = [path("chores/<uuid:pk>/", views.chore, name="chore")]
