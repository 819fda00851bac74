from django.urls import path

from snellen_platform.leaderboards.urls import ROUND
from snellen_platform.reports import views

urlpatterns = [
    path(ROUND + "report/", views.report, name="report"),
    path(ROUND + "report/report.html", views.page, name="report-page"),
    path(ROUND + "report/report.zip", views.archive, name="report-zip"),
]
