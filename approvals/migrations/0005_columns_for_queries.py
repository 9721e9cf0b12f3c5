"""Columns for what queries used to find by matching the text of JSON."""

from django.db import migrations, models


def flag(model: str, name: str) -> migrations.AddField:
    return migrations.AddField(model, name, models.BooleanField(default=False), preserve_default=False)


def text(model: str, name: str, length: int) -> migrations.AddField:
    return migrations.AddField(model, name, models.CharField(max_length=length, default=""), preserve_default=False)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0004_quotas_and_encryption")]

    operations = [
        text("run", "title", 200),
        flag("run", "taken_over"),
        flag("run", "owner_may_vote"),
        migrations.AddField("run", "next_at", models.DateTimeField(null=True)),
        flag("step", "reversible"),
        migrations.AddField("step", "failed_at", models.DateTimeField(null=True)),
        migrations.AddField("step", "doubt_seq", models.PositiveBigIntegerField(null=True)),
        migrations.AddField("person", "stand_in", models.CharField(max_length=150, null=True)),
        flag("agent", "has_secret_fields"),
        text("delivery", "type", 32),
        migrations.CreateModel(
            "Voter",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=150)),
                ("approval", models.ForeignKey("approvals.approval", models.CASCADE, related_name="voters")),
            ],
        ),
    ]
