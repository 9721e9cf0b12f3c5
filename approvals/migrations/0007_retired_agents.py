"""When an agent was retired."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0006_fill_columns_for_queries")]

    operations = [migrations.AddField(model_name="agent", name="retired_at", field=models.DateTimeField(null=True))]
