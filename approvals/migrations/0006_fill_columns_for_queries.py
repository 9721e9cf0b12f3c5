"""Fills the columns of 0005. It stands apart, since PostgreSQL alters no table that has checks outstanding."""

import json
from typing import Any

from django.db import migrations


def fill(apps: Any, schema_editor: Any) -> None:
    def rows(app: str, model: str) -> Any:
        return apps.get_model(app, model).objects.using(schema_editor.connection.alias)

    def each(found: Any, *columns: str) -> Any:
        """By key, a few at a time, so that the table can be written to meanwhile."""
        keys = list(found.order_by("pk").values_list("pk", flat=True))
        for start in range(0, len(keys), 50):
            yield from found.filter(pk__in=keys[start : start + 50]).order_by("pk").values_list("pk", *columns)

    runs, steps, voters = rows("approvals", "Run"), rows("approvals", "Step"), rows("approvals", "Voter")
    for key, declared, ownerships in each(runs, "declared", "ownerships"):
        title, owner = json.loads(declared)["intent"][:200].replace("\x00", " "), json.loads(ownerships)[-1]
        owned = {"taken_over": owner["how"] == "took_over", "owner_may_vote": owner.get("may_vote", True)}
        runs.filter(pk=key).update(title=title, **owned)
    steps.exclude(undo="null").update(reversible=True)
    for token, votes in each(rows("approvals", "Approval").exclude(votes="[]"), "votes"):
        voters.bulk_create(voters.model(approval_id=token, name=vote["person"]) for vote in json.loads(votes))
    for name, away in each((people := rows("approvals", "Person")).exclude(away="null"), "away"):
        people.filter(pk=name).update(stand_in=json.loads(away)["stand_in"])
    for name, settings in each(agents := rows("approvals", "Agent"), "settings"):
        agents.filter(pk=name).update(has_secret_fields=bool(json.loads(settings).get("secret_fields")))
    for key, notice in each(deliveries := rows("approvals", "Delivery"), "notice"):
        deliveries.filter(pk=key).update(type=json.loads(notice)["type"])

    entries = rows("audit", "Entry").exclude(payload=None)
    reports = entries.filter(type="step.reported", payload__text__regex='"outcome":"(failed|unknown)"')
    for _, stream, seq, time, text in each(reports, "stream", "seq", "time", "payload__text"):
        report = json.loads(text)["data"]
        if found := {"failed": {"failed_at": time}, "unknown": {"doubt_seq": seq}}.get(report["outcome"]):
            steps.filter(run=stream.removeprefix("run:"), key=report["key"]).update(**found)
    for _, stream, time, text in each(entries.filter(type="run.checkpointed"), "stream", "time", "payload__text"):
        if "next" in json.loads(text)["data"]:
            runs.filter(pk=stream.removeprefix("run:")).update(next_at=time)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0005_columns_for_queries")]
    operations = [migrations.RunPython(fill)]
