from django.urls import path

from snellen_platform.teams import views

urlpatterns = [
    path("invitations/<str:token>/", views.invitation, name="invitation"),
    path("accounts/recover/<int:pk>/<int:maker>/<str:token>/", views.recover, name="recover"),
    path("c/<slug:slug>/join/", views.join, name="join"),
    path("c/<slug:slug>/terms/", views.terms, name="terms"),
    path("c/<slug:slug>/team/", views.team, name="team"),
    path("c/<slug:slug>/team/invite/", views.invite, name="team-invite"),
    path("c/<slug:slug>/team/leave/", views.leave, name="team-leave"),
    path("c/<slug:slug>/invitations/<int:pk>/revoke/", views.revoke, name="invitation-revoke"),
]
