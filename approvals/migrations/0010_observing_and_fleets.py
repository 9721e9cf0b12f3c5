"""Observed steps, confirmations, projects, shared totals, and groups as backups."""

from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0009_fill_once_arguments")]

    operations = [
        migrations.AddField("step", "would", models.CharField(max_length=8, null=True)),
        migrations.AddIndex(
            "step", models.Index(condition=models.Q(would__isnull=False), fields=["proposed_at"], name="step_observed")
        ),
        migrations.AddField("approval", "confirmer", models.CharField(max_length=150, null=True)),
        migrations.AddField("run", "project", models.TextField(null=True)),
        migrations.AddField("agent", "shares_totals", models.BooleanField(default=False), preserve_default=False),
        migrations.AddField("backup", "group", models.CharField(max_length=150, null=True)),
        migrations.AlterField(
            "backup",
            "person",
            models.ForeignKey(null=True, on_delete=models.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL),
        ),
    ]
