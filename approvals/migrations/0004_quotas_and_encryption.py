"""Counting what agents store, and encrypting the secrets of destinations and authenticator apps."""

from typing import Any

from django.db import migrations, models

from audit import vault


def encrypt_secrets(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    for address in apps.get_model("approvals", "Address").objects.using(alias):
        address.url, address.secret = vault.encrypt(address.url), vault.encrypt(address.secret)
        address.save()
    for held in apps.get_model("mfa", "Authenticator").objects.using(alias):
        held.data |= {name: vault.encrypt(held.data[name]) for name in ("secret", "seed") if name in held.data}
        held.save()


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0003_repeats_and_gaps"),
        ("audit", "0001_initial"),
        ("mfa", "0003_authenticator_type_uniq"),
    ]
    operations = [
        migrations.CreateModel(
            "Usage",
            [
                ("subject", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("stored_bytes", models.BigIntegerField(default=0)),
                ("since", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.RunPython(encrypt_secrets),
    ]
