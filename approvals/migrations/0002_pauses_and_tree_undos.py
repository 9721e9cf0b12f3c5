"""Each standing pause is kept, an undo covers a tree, and a standing grant keeps uses for waiting requests."""

from typing import Any

from django.db import migrations, models


def list_the_pauses(apps: Any, schema_editor: Any) -> None:
    """The column held one pause or null, as JSON text."""
    for name in ("Agent", "Portal"):
        table = apps.get_model("approvals", name).objects.using(schema_editor.connection.alias)
        for key, pause in table.values_list("pk", "pauses"):
            table.filter(pk=key).update(pauses="[]" if pause == "null" else f"[{pause}]")
    agents = apps.get_model("approvals", "Agent").objects.using(schema_editor.connection.alias)
    agents.exclude(pauses="[]").update(paused=True)
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # or no table can be altered after those updates


def json_column(model: str, name: str, value: str) -> migrations.AddField:
    return migrations.AddField(model, name, models.TextField(default=value), preserve_default=False)


def flag_column(model: str, name: str) -> migrations.AddField:
    return migrations.AddField(model, name, models.BooleanField(default=False), preserve_default=False)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0001_initial")]

    operations = [
        migrations.CreateModel(
            "Sweep",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=255)),
                ("opened_at", models.DateTimeField(null=True)),
                ("run_id", models.CharField(blank=True, max_length=36)),
            ],
        ),
        migrations.RenameField("agent", "pause", "pauses"),
        migrations.RenameField("portal", "pause", "pauses"),
        flag_column("agent", "paused"),
        migrations.AddIndex(
            "agent", models.Index(condition=models.Q(paused=True), fields=["name"], name="agent_paused")
        ),
        *(json_column(model, "resumed", "null") for model in ("agent", "portal", "run")),
        json_column("run", "undo_passes", "null"),
        json_column("run", "undo_times", "{}"),
        flag_column("run", "undo_behind"),
        flag_column("run", "undo_below"),
        json_column("sleep", "objection", "null"),
        json_column("grant", "reserved_for", "[]"),
        migrations.RunPython(list_the_pauses),
    ]
