"""The cooling-off periods of people whose sign-in was reset."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0010_observing_and_fleets")]

    operations = [migrations.AddField("person", "waits", models.TextField(default="[]"), preserve_default=False)]
