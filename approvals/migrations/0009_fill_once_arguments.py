"""Fills the table of 0008. It stands apart, since PostgreSQL indexes no table that has checks outstanding."""

from typing import Any

from django.db import migrations

from approvals.domain.steps.records import Proposal, is_known_by_arguments, signature_of, value_digests
from audit import jsontext


def fill(apps: Any, schema_editor: Any) -> None:
    steps, arguments = (
        apps.get_model("approvals", name).objects.using(schema_editor.connection.alias)
        for name in ("Step", "OnceArgument")
    )
    for run, key, agent, text in steps.filter(once=True).values_list("run", "key", "agent", "proposal").iterator(50):
        proposal = jsontext.loads(text, Proposal)
        if is_known_by_arguments(key, proposal):
            step = {"run_id": run, "key": key, "signature": signature_of(proposal.args)}
            digests = value_digests(agent, proposal.tool, proposal.args)
            arguments.bulk_create(arguments.model(digest=digest, **step) for digest in digests)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0008_once_arguments")]
    operations = [migrations.RunPython(fill)]
