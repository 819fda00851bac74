from typing import Any

from allauth.account.signals import password_reset
from django.conf import settings
from django.db import models
from django.dispatch import receiver

from snellen_platform.accounts.models import User


class Token(models.Model):
    """Lets a program act as its user. The secret itself is not kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    # The secret's last characters, to know it by.
    ending = models.CharField(max_length=4)
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name


@receiver(password_reset)
def _revoke_all(user: User, **_: Any) -> None:
    """Whoever knew the old password may have made a token."""
    user.tokens.all().delete()
