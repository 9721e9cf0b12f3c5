"""Which tables a backup holds, as they were at its migrations."""

from typing import Any

from django.db import connection, models
from django.db.migrations.loader import MigrationLoader

from agentpause.backup.format import Kind, Table

Migrations = dict[str, list[str]]

# A session may have ended since, and tasks are enqueued again for whatever is due. Migrating fills the other three.
_LEFT_OUT = {"sessions", "django_q", "contenttypes", "auth", "admin"}
_KINDS: list[tuple[Any, Kind]] = [
    ((models.CharField, models.TextField), "text"),
    (models.IntegerField, "integer"),
    (models.FloatField, "number"),
    (models.BooleanField, "boolean"),
    (models.DateTimeField, "time"),
    (models.BinaryField, "bytes"),
    (models.JSONField, "json"),
]


def applied(loader: MigrationLoader) -> Migrations:
    found: Migrations = {}
    for app, name in sorted(loader.applied_migrations or ()):
        if app not in _LEFT_OUT:
            found.setdefault(app, []).append(name)
    return found


def has_encrypted_secrets(migrations: Migrations) -> bool:
    return "0004_quotas_and_encryption" in migrations.get("approvals", ())


def nodes(migrations: Migrations) -> list[tuple[str, str]]:
    return [(app, name) for app, names in migrations.items() for name in names]


def unknown(loader: MigrationLoader, migrations: Migrations) -> str:
    """Those that this release does not have."""
    return ", ".join(".".join(node) for node in nodes(migrations) if node not in loader.graph.nodes)


def held(loader: MigrationLoader, migrations: Migrations) -> dict[str, type[models.Model]]:
    """By table name. A migration's models have plain text fields, so no stored text is parsed or written anew."""
    every = loader.graph.make_state(nodes(migrations)).apps.get_models(include_auto_created=True)
    kept = (model for model in every if model._meta.app_label in migrations and not model._meta.proxy)
    return {model._meta.db_table: model for model in sorted(kept, key=lambda model: model._meta.db_table)}


def fields(model: type[models.Model]) -> dict[str, "models.Field[Any, Any]"]:
    return dict(sorted((str(field.column), field) for field in model._meta.concrete_fields))


def describe(model: type[models.Model]) -> Table:
    return Table(model._meta.db_table, {column: _kind(field) for column, field in fields(model).items()})


def lift_time_limits() -> None:
    """For this transaction. A server's limits are meant for requests."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0")


def _kind(field: "models.Field[Any, Any]") -> Kind:
    if isinstance(field, models.ForeignKey):
        return _kind(field.target_field)
    for kinds, name in _KINDS:
        if isinstance(field, kinds):
            return name
    raise TypeError(f"The format of a backup has no kind for {field}.")
