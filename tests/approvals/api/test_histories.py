"""A run's steps and memos go out without being parsed, and must still be what their records and the schema say."""

import msgspec

from approvals import models
from approvals.selectors import histories, responses
from audit import jsontext
from tests.support.team import REFUND

ODD = {"z": [10**30, None, '"\\\x00😀'], "a": {"null": "null"}}


def test_listed_steps_are_their_records(team, ledger):
    run = team.agent.open()
    run.report("lookup", run.ask("lookup", ODD), result=ODD, undo={"tool": "lookup", "args": ODD})
    run.report("failed", run.ask("lookup", key="failed"), "failed", error=ODD)
    run.ask("lookup", key="in flight")
    team.owner.decide(run.ask("refund", REFUND), "steer", args={**REFUND, "amount": 90}, instruction="null")
    team.owner.decide(run.ask("refund", REFUND, key="denied"), "deny")
    run.post("steps", key="question", attempt="first", question={"prompt": "Which?", "schema": {"type": "string"}})

    text = team.agent.request("GET", f"/runs/{run.id}/steps").content
    listed = jsontext.loads(text, responses.Page[responses.Step]).results
    records = [row.record for row in models.Step.objects.order_by("seq")]
    assert len(listed) == len(records) == 6
    for step, record in zip(listed, records, strict=True):
        own = {"proposed_args": record.proposal.args, "question": record.proposal.question}
        own["attempts"] = msgspec.convert(record.attempts, list[responses.Attempt], from_attributes=True)
        fields = msgspec.structs.asdict(step)
        assert fields == {name: own[name] if name in own else getattr(record, name) for name in fields}


def test_a_listed_memo_keeps_its_spelling(team):
    run, value = team.agent.open(), '{"z":19.90,"a":1e22,"nul":"\\u0000"}'
    team.agent.request("POST", f"/runs/{run.id}/memos", content=f'{{"key": "price", "value": {value}}}')
    assert f'"value":{value}' in team.agent.request("GET", f"/runs/{run.id}/memos").content.decode()


def test_a_list_ends_if_its_rows_are_erased_once_they_are_measured(team, monkeypatch):
    run = team.agent.open()
    for key in ("first", "second"):
        run.post("memos", key=key, value=1)
    monkeypatch.setattr(histories._memos, "_load", lambda *_: [])
    assert team.agent.request("GET", f"/runs/{run.id}/memos?limit=1").json() == {"results": [], "next": None}
