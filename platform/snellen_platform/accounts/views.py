from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from snellen_platform.accounts.first import opens_setup
from snellen_platform.accounts.models import User


class AdministratorForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username"]


def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not opens_setup(token):
        raise Http404
    form = AdministratorForm(request.POST or None, instance=User(is_superuser=True))
    if not form.is_valid():
        return render(request, "accounts/setup.html", {"form": form})
    login(request, form.save())
    return redirect("home")
