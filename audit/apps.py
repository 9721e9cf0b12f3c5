from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created


class AuditConfig(AppConfig):
    name = "audit"
    verbose_name = "Audit"

    def ready(self) -> None:
        connection_created.connect(_overwrite_what_is_deleted)


def _overwrite_what_is_deleted(connection: Any, **signal: Any) -> None:
    """On every connection, because an ordinary update also leaves behind a copy of what may later be erased."""
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA secure_delete = ON")
