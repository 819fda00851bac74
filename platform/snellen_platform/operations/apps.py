from typing import Any

from django.apps import AppConfig
from django.core.management import call_command
from django.db.models.signals import post_migrate


class Operations(AppConfig):
    name = "snellen_platform.operations"

    def ready(self) -> None:
        post_migrate.connect(_make_cache_table, sender=self)


def _make_cache_table(**_: Any) -> None:
    """On PostgreSQL the cache is a table, which no migration describes."""
    call_command("createcachetable", verbosity=0)
