from typing import Annotated

import typer

from snellen_evaluator.errors import InputError, some
from snellen_platform import home


def reset_password(
    username: str,
    administrator: Annotated[
        bool, typer.Option("--administrator", help="Also make the account an administrator.")
    ] = False,
) -> None:
    """Print a link that sets an account's password, an administrator's too."""
    home.start()
    from django.conf import settings

    from snellen_platform.accounts.models import User
    from snellen_platform.teams import recovery

    if (user := User.objects.filter(username__iexact=username).first()) is None:
        names = User.objects.filter(is_superuser=True).values_list("username", flat=True)
        raise InputError(f"There is no {username}. Administrators: {some(names, 20) or 'none'}.")
    if administrator:
        if user.memberships.exclude(role="organiser").exists():
            raise InputError(f"{user} competes or reads, and an administrator sees every label.")
        User.objects.filter(pk=user.pk).update(is_superuser=True)
    path = recovery.link(user, recovery.TERMINAL)
    print(f"{settings.SNELLEN_URL or 'http://127.0.0.1:8000'}{path}")
    print("It works once, for three days.")
    if not settings.SNELLEN_URL:
        print("If the site is not on port 8000, put its port in the link.")
