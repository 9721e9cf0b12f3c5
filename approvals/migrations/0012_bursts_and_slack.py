"""People's preferences and Slack accounts, bursts of notices, and messages that are kept up to date."""

from typing import Any

from django.db import migrations, models


def _loose(to: str, related_name: str = "+") -> Any:
    return models.ForeignKey(
        to, models.DO_NOTHING, related_name=related_name, null=True, db_constraint=False, db_index=False
    )


class Migration(migrations.Migration):
    dependencies = [("approvals", "0011_waiting_votes")]

    operations = [
        migrations.AddField("person", "preferences", models.TextField(default="{}"), preserve_default=False),
        migrations.AddField("person", "slack", models.CharField(max_length=64, null=True)),
        migrations.AlterField("delivery", "state", models.CharField(default="pending", max_length=16)),
        migrations.AddField("delivery", "approval", _loose("approvals.approval")),
        migrations.AddField("delivery", "escalation", _loose("approvals.escalation")),
        migrations.AddField("delivery", "summary", _loose("approvals.delivery", "counted")),
        migrations.AddField("delivery", "person", models.CharField(max_length=150, null=True)),
        migrations.AddField("delivery", "burst", models.CharField(max_length=300, null=True)),
        migrations.AddField("delivery", "released_at", models.DateTimeField(null=True)),
        migrations.AddField("delivery", "turn", models.PositiveIntegerField(null=True)),
        migrations.AddField("delivery", "posted", models.TextField(null=True)),
        migrations.AddField("delivery", "shown_seq", models.PositiveBigIntegerField(null=True)),
        migrations.AddIndex(
            "delivery",
            models.Index(
                condition=models.Q(turn__isnull=False), fields=["burst", "released_at"], name="delivery_turns"
            ),
        ),
        migrations.AddIndex(
            "delivery",
            models.Index(condition=models.Q(summary__isnull=False), fields=["summary"], name="delivery_counted"),
        ),
        migrations.AddIndex(
            "delivery",
            models.Index(condition=models.Q(shown_seq__isnull=False), fields=["shown_seq"], name="delivery_watched"),
        ),
    ]
