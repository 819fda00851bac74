from django.conf import settings
from django.core.management import call_command
from django.db import Error as DatabaseError
from django.db import connection

from snellen_evaluator.errors import InputError
from snellen_platform.operations import agreement
from snellen_platform.work.locks import lock


def require_database() -> None:
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        cause = str(error).splitlines()[0].rstrip(".")
        advice = (
            "Start PostgreSQL, or correct DATABASE_URL."
            if connection.vendor == "postgresql"
            else f"Check {settings.DATABASES['default']['NAME']}, or restore a backup."
        )
        raise InputError(f"The database does not answer: {cause}. {advice}") from None


def prepare() -> None:
    """Any number of machines may do this at once."""
    require_database()
    with lock("migrations"):
        call_command("migrate", verbosity=0, skip_checks=True)
        agreement.stamp_if_new()
    agreement.require_same_files()
