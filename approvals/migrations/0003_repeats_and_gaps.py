"""What keeps a step from running twice: denials that stand, gaps after a restore, and totals over erased steps."""

from typing import Any

from django.db import migrations, models


def date_the_erasures(apps: Any, schema_editor: Any) -> None:
    """Nothing is known of their steps, but that none came later."""
    erasures = apps.get_model("approvals", "Erasure").objects.using(schema_editor.connection.alias)
    erasures.update(granted_at=models.F("erased_at"))


def json_column(model: str, name: str, value: str) -> migrations.AddField:
    return migrations.AddField(model, name, models.TextField(default=value), preserve_default=False)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0002_pauses_and_tree_undos")]

    operations = [
        migrations.RemoveIndex("step", "step_once"),
        migrations.AddIndex("step", models.Index(condition=models.Q(once=True), fields=["key"], name="step_once_key")),
        migrations.AddField("step", "denied_under", models.CharField(max_length=255, null=True)),
        migrations.AddField("grant", "made_from", models.CharField(max_length=32, null=True)),
        json_column("agent", "incomplete_until", "{}"),
        migrations.AddField("agent", "gap_from", models.DateTimeField(null=True)),
        migrations.AddField("agent", "gap_to", models.DateTimeField(null=True)),
        json_column("erasure", "agents_above", "[]"),
        json_column("erasure", "last_grants", "null"),
        migrations.AddField("erasure", "granted_at", models.DateTimeField(db_index=True, null=True)),
        migrations.RunPython(date_the_erasures),
    ]
