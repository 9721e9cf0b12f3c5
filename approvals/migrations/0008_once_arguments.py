"""The arguments by which a `once` step with no key is found again after a deploy."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0007_retired_agents")]

    operations = [
        migrations.AddField("step", "resembles", models.CharField(max_length=36, null=True)),
        migrations.CreateModel(
            "OnceArgument",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=260)),
                ("digest", models.CharField(max_length=32)),
                ("signature", models.CharField(max_length=32)),
                ("run", models.ForeignKey(on_delete=models.PROTECT, related_name="+", to="approvals.run")),
            ],
            options={"indexes": [models.Index(fields=["digest", "signature"], name="once_argument")]},
        ),
    ]
