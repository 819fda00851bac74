from django.urls import path

from snellen_platform.ensembles import views
from snellen_platform.leaderboards.urls import ENTRY, ROUND

urlpatterns = [
    path(ROUND + "ensembles/", views.ensembles, name="ensembles"),
    path(ROUND + "ensembles/search/", views.search, name="ensemble-search"),
    path(ENTRY + "members/", views.ensemble, name="ensemble"),
    path(ENTRY + "members/remove/", views.remove, name="ensemble-remove"),
]
