from collections.abc import Callable

from allauth.account.models import EmailAddress
from allauth.account.utils import filter_users_by_email
from allauth.decorators import rate_limit
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import UserCreationForm
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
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


class AddressForm(forms.Form):
    email = forms.EmailField(label="E-mail address", required=False, max_length=254)
    # An address can reset the password, so a borrowed browser must not be enough to change it.
    password = forms.CharField(label="Your password", strip=False, widget=forms.PasswordInput)

    def __init__(self, user: User, data: QueryDict | None) -> None:
        super().__init__(data, initial={"email": user.email})
        self.user = user

    def clean_email(self) -> str:
        email: str = self.cleaned_data["email"].lower()
        if email and any(other != self.user for other in filter_users_by_email(email)):
            raise forms.ValidationError("Another account has this address.")
        return email

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password.")


@login_required
@rate_limit(action="manage_email")  # type: ignore[untyped-decorator]
def account(request: HttpRequest) -> HttpResponse:
    user = request.user
    assert isinstance(user, User)
    form = AddressForm(user, request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/account.html", {"form": form})
    with transaction.atomic():
        # allauth would go on honouring the address that was given at sign-up.
        EmailAddress.objects.filter(user=user).delete()
        User.objects.filter(pk=user.pk).update(email=form.cleaned_data["email"])
    messages.info(request, "Your address is saved.")
    return redirect("account")


def by_mail(view: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """With no mail server, the page says whom to ask instead."""

    def respond(request: HttpRequest) -> HttpResponse:
        if settings.SNELLEN_SENDS_MAIL:
            return view(request)
        return render(request, "accounts/no_mail.html")

    return respond
