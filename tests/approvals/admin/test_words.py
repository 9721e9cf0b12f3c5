from datetime import UTC, datetime
from typing import Any

import pytest
from msgspec import inspect

from approvals.domain import events
from approvals.text.events import SENTENCES, About
from approvals.text.html import code, visible
from tests.support.team import REFUND

HOSTILE = '<marquee x-init="alert(1)">{0}{{7}}\u202e\u200b'


def sample(kind: inspect.Type, full: bool) -> Any:
    """A value of the type, hostile wherever it is free text. Unless `full`, whatever is optional is left out."""
    match kind:
        case inspect.StructType():
            return kind.cls(**{f.name: sample(f.type, full) for f in kind.fields if full or f.required})
        case inspect.UnionType():
            return sample(kind.types[0], full) if full or not kind.includes_none else None
        case inspect.LiteralType():
            return kind.values[-1 if full else 0]
        case inspect.VarTupleType() | inspect.ListType():
            return (sample(kind.item_type, full),)
        case inspect.DictType():
            return {"key": sample(kind.value_type, full)}
        case inspect.DateTimeType():
            return datetime.now(UTC)
        case inspect.BoolType() | inspect.IntType():
            return int(full)
    return f"run:{HOSTILE}"


@pytest.mark.django_db
@pytest.mark.parametrize("name", events.TYPES)
def test_every_event_has_an_inert_sentence(name):
    for full in (True, False):
        sentence = SENTENCES[name](sample(inspect.type_info(events.TYPES[name]), full), About("run:1", code("step")))
        assert len(sentence.split()) >= 2
        assert not any(raw in sentence for raw in ("<marquee", "\u202e", "\u200b"))


@pytest.mark.parametrize("hidden", "\x00\r\x1b\x7f\xa0\xad\u200d\u2028\u2066\u3164\ufe0f\ufeff\U000e0041")
def test_what_draws_nothing_is_named(hidden):
    shown = visible(f"é{hidden}字")
    assert (f"U+{ord(hidden):04X}" in shown, hidden in shown, "é" in shown, "字" in shown) == (True, False, True, True)


@pytest.mark.slow
def test_no_page_lets_an_agents_text_act_or_hide(team, visit, ledger):
    x, nested = HOSTILE, {HOSTILE: [HOSTILE + "\x00", {HOSTILE: HOSTILE}]}
    run = team.agent.open(
        x,
        x,
        task=x,
        input=nested,
        plan=[x, nested],
        context=nested,
        tools=["*", x],
        pause_points=[x],
        prohibited_interruptions=[{"name": x, "tools": [x, x + "2"], "reason": x, "max_seconds": 60}],
    )
    run.post("checkpoint", key=x, next=x, obligations=[{"what": x}])
    run.post("memos", key=x, value=nested)
    run.act(ledger, x, nested, undo={"tool": x, "args": nested}, reason=x)
    run.report(x + "u", run.ask("email", nested, key=x + "u", attempt=x), "unknown")
    held = run.ask(x + "h", nested, ask=True, reason=x)
    schema = {"properties": {x: {"enum": [x, 1], "title": x, "description": x}, "b": {"type": "string"}}}
    run.post("steps", key=x + "q", attempt="a", question={"prompt": x, "schema": schema})
    team.owner.decide(run.ask("refund", REFUND, key=x + "s"), "steer", args=nested, reason=x, instruction=x)
    run.child(intent=x, key=x).ask(x)
    team.agent.control(run, "pause", reason=x, force=True)
    run.ask(x + "n", nested)
    sleeper, contact = team.agent.open(intent=x), team.name("owner")
    terms = {"reason": x, "resume_condition": x, "signal": x, "notes": nested}
    sleeper.sleep(contact, x, **terms)
    for key, name in ((x, x), (x + "k", x + "k")):
        sleeper.post("signals", key=key, name=name, data=nested)
    sleeper.sleep(contact, x + "2", obligations=[{"what": x, "delegate": contact}], **terms)
    team.agent.open(intent=x).sleep(contact, x, max_seconds=10**8, **terms)
    team.set_person("owner", roles=["approver", "auditor"])

    owner, queue, seen = visit("owner"), ["inbox/", f"runs/{run.id}/undo/"], set()
    while queue:
        path = queue.pop().partition("#")[0]
        if path not in seen and "?" not in path and "audit/entries/" not in path:
            seen.add(path)
            page = owner.get(path)
            assert (page.status, "marquee" in page.tags) == (200, False), path
            assert not set("\u202e\u200b\x00") & set(page.html), path
            queue += page.links
    for part in (
        "approvals/",
        "escalations/",
        "/steps/",
        "/entries/",
        "/freezes/",
        "/edit/",
        "/undo/",
        "/wake/",
        "/signal/",
        "/extend/",
        "audit/",
        "/deliveries/",
    ):
        assert any(part in path for path in seen), part

    said = owner.request(held).send("deny", reason="No")
    assert ("You denied <marquee" in said.text, "marquee" in said.tags) == (True, False)
