"""The first administrator is whoever can read the server's terminal."""

from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from snellen_platform.accounts.models import User


def _token() -> str:
    return salted_hmac("first administrator", "", algorithm="sha256").hexdigest()[:32]


def setup_path() -> str | None:
    """None once there is an administrator."""
    if User.objects.filter(is_superuser=True).exists():
        return None
    return reverse("setup", args=[_token()])


def opens_setup(token: str) -> bool:
    return constant_time_compare(token, _token()) and setup_path() is not None
