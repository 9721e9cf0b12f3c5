import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.commands import verification
from approvals.selectors import log_filters, log_search
from approvals.text.timeline import lines
from audit import sealing
from audit.models import Entry, Payload, Verification
from tests.approvals.admin.visitor import Visitor
from tests.support.team import LARGE_REFUND, REFUND


def shown(page):
    return [int(link.split("/")[2]) for link in page.links if re.match(r"audit/entries/\d", link)]


def types(page):
    return [Entry.objects.get(id=entry).type for entry in shown(page)]


def pages(reader, **query):
    while True:
        yield (page := reader.get("audit/", **query))
        older = [link for link in page.links if "before=" in link]
        if not older:
            return
        query = dict(parse_qsl(older[0].removeprefix("?").partition("#")[0]))


def page_of(reader, **entry):
    return reader.get(f"audit/entries/{Entry.objects.filter(**entry).latest('id').id}/")


def test_auditors_and_administrators_read_sentences_and_nobody_changes_them(team, visit):
    team.owner.control(team.agent.open(), "pause", reason="Looks <marquee>odd\u202e")
    entry, before = Entry.objects.get(type="pause.requested"), list(Entry.objects.order_by("id").values_list())
    for reader in map(visit, ("auditor", "admin")):
        for path in ("audit/", f"audit/entries/{entry.id}/"):
            page = reader.post(path, text="{}", action="delete_selected")
            assert f"{team.name('owner')} asked this run to pause. Reason: Looks <marquee>oddU+202E" in page.text
            assert ("marquee" in page.tags, "\u202e" in page.html) == (False, False)
    assert list(Entry.objects.order_by("id").values_list()) == before

    owner = visit("owner")
    for path in ("", f"entries/{entry.id}/", "downloads/", "holds/", "holds/place/", "holds/x/lift/", "verify/"):
        assert (owner.post(f"audit/{path}").status, Visitor().get(f"audit/{path}").path) == (403, "login/"), path
    assert visit("auditor").get(f"audit/entries/{2**70}/").status == 404


def test_each_filter_narrows_the_log_and_they_combine(team, visit):
    run, auditor, owner = team.agent.open(), visit("auditor"), team.name("owner")
    other = team.subagent().open(intent='Say "50%" to Zoë')
    team.owner.decide(run.ask("refund", REFUND), "deny")

    def found(**query):
        return types(auditor.get("audit/", **query))

    assert found(run=other.id) == found(q='"50%" TO Zoë') == ["run.opened"]
    assert found(agent=team.name("helper")) == ["run.opened", "token.created", "agent.configured"]
    assert found(person=owner) == ["approval.denied", "token.created", "person.configured"]
    assert found(kind="approvals") == ["approval.denied", "approval.requested"]
    assert found(kind="approvals", person=owner, agent=team.name("bot"), run=run.id) == ["approval.denied"]
    assert found(kind="run.opened", agent=team.name("bot")) == ["run.opened"]
    assert found(q="ord-3300", kind="steps") == found(q='"amount":180') == ["step.proposed"]
    salt = Payload.objects.first().text.split('"')[3]
    assert found(q=salt) == found(q="\x00") == found(q="5_%") == found(person=owner, run=other.id) == []


def test_a_date_is_the_portals_and_the_last_day_is_included(team, visit, settings):
    settings.TIME_ZONE, agent = "Asia/Tokyo", team.agent
    for moment in ("03-01T14:59:59", "03-01T15:00:00", "03-02T14:59:59", "03-02T15:00:00"):
        with time_machine.travel(datetime.fromisoformat(f"2024-{moment}Z"), tick=False):
            agent.open()
    auditor, opened = visit("auditor"), list(Entry.objects.filter(type="run.opened").order_by("-id"))
    for start, end, expected in (
        ("2024-03-02", "2024-03-02", opened[1:3]),
        ("2024-03-01 23:59", "2024-03-02 00:00", opened[3:]),
        ("2024-03-02T15:00Z", "2024-03-03", opened[:1]),
    ):
        assert shown(auditor.get("audit/", **{"from": start, "to": end})) == [entry.id for entry in expected]


def test_a_bad_filter_is_reported_and_nothing_is_listed(team, visit):
    auditor = visit("auditor")
    for query, complaint in (
        ({"from": "yesterday"}, "From: “yesterday” is not a date"),
        ({"to": "9999-12-31"}, "To: “9999-12-31” is not a date"),
        ({"from": "2024-03-02", "to": "2024-03-01"}, "The end must come after the start"),
        ({"agent": "nobot"}, "There is no agent “nobot”"),
        ({"agent": [team.name("bot"), "nobot"]}, "Agent: It can be given only once"),
        ({"person": "a\x00"}, "all of them visible"),
        ({"run": "<marquee>"}, "There is no run with the id “<marquee>”"),
        ({"kind": "gossip"}, "There is no kind of event"),
        ({"q": "x" * 201}, "Search: It must be at most 200"),
        ({"agnet": "bot"}, "Agnet: There is no such filter"),
        ({"before": "9" * 30}, "Before: There is no entry"),
    ):
        page = auditor.get("audit/", **query)
        assert (page.status, complaint in page.text, shown(page), "marquee" in page.tags) == (400, True, [], False)


def test_a_run_is_found_by_the_short_id_that_pages_show(team, visit):
    run, auditor = team.agent.open(), visit("auditor")
    team.agent.open()
    assert shown(auditor.get("audit/", run=run.id[:8])) == shown(auditor.get("audit/", run=run.id)) != []


@pytest.mark.parametrize("query", [{}, {"kind": "runs"}, {"q": "e"}, {"kind": "runs", "q": "e"}])
def test_pages_miss_and_repeat_nothing_when_entries_share_a_moment(team, visit, monkeypatch, query):
    with time_machine.travel(datetime.now(UTC), tick=False):
        for _ in range(3):
            team.agent.open().post("memos", key="note", value=1)
    monkeypatch.setattr(log_search, "PAGE", 4)
    monkeypatch.setattr(log_search, "REACH", 6)
    wanted = Entry.objects.filter(**{"stream__startswith": "run:"} if "kind" in query else {}).order_by("-time", "-id")
    every = list(pages(visit("auditor"), **query))
    assert [entry for page in every for entry in shown(page)] == [entry.id for entry in wanted]
    assert ["data-follow" in page.html for page in every] == [True] + [False] * (len(every) - 1)


def test_a_search_says_how_far_it_looked_and_goes_on(team, visit, monkeypatch):
    run = team.agent.open(intent="A needle")
    for number in range(4):
        run.post("memos", key=f"hay{number}", value=number)
    monkeypatch.setattr(log_search, "REACH", 4)
    first, second, *_ = pages(visit("auditor"), q="needle")
    assert all(words in first.text for words in ("No match so far", "looked back as far as", "Look further back"))
    far = first.visitor.get(f"audit/{next(link for link in first.links if 'far=1' in link)}")
    assert types(second) == types(far) == ["run.opened"]
    assert ("looked back" in second.text, "looked back" in far.text) == (True, False)


def test_the_page_costs_the_same_queries_however_long_the_log_and_never_counts_it(team, visit):
    auditor = visit("auditor")
    queries = [{}, {"kind": "approvals"}, {"person": team.name("owner"), "q": "order"}]

    def counts():
        team.owner.decide(team.agent.open().ask("refund", REFUND), "deny")
        for query in queries:
            with CaptureQueriesContext(connection) as captured:
                auditor.get("audit/", **query)
            of_entries = [one["sql"] for one in captured if 'FROM "audit_entry"' in one["sql"]]
            assert not any("COUNT(" in sql for sql in of_entries)
            yield len(captured), len(of_entries)

    few = list(counts())
    assert [of_entries for _, of_entries in few] == [3, len(log_filters.kinds()["approvals"]) + 2, 6]
    assert list(counts()) == list(counts()) == few


def test_the_page_says_how_far_the_log_can_be_trusted(team, visit, clock):
    auditor = visit("auditor")
    page = auditor.get("audit/")
    assert ("not been verified yet" in page.text, "No destination keeps checkpoints" in page.text) == (True, True)
    assert "Sealing is behind" not in page.text
    clock(timedelta(minutes=3).seconds)
    assert "Sealing is behind" in auditor.get("audit/verify/").text
    assert not Verification.objects.exclude(requested_at=None).exists()

    assert 'id="verifying"' in auditor.post("audit/verify/").html
    team.portal.apply('{"audit": {"notify": [{"email": "vault@example.com"}]}}')
    size = sealing.seal().size
    verification.run()
    text = auditor.get("audit/").text
    assert f"checked its own {size} sealed entries" in text
    assert not any(words in text for words in ("Sealing is behind", "No destination keeps", "Do not rely"))

    verification.record(timezone.now(), problem="Entry 7 was changed.")
    assert "The log failed its verification. Do not rely on it. Entry 7 was changed." in auditor.get("audit/").text


def test_a_damaged_entry_is_not_taken_for_an_erased_one(team):
    where = {"stream": f"run:{team.agent.open().id}", "type": "memo.stored", "actor_kind": "agent", "actor_name": "bot"}
    blank, garbled = Entry(**where), Entry(**where)
    garbled.payload = Payload(text='{"salt":')
    missing, unreadable = (line.sentence for line in lines([blank, garbled]))
    assert ("no erasure accounts for that" in missing, "cannot be read" in unreadable) == (True, True)


def test_an_entry_shows_requested_approved_and_executed_arguments_and_its_bytes(team, visit, ledger):
    run, auditor = team.agent.open(), visit("auditor")
    held = run.ask("refund", REFUND)
    assert "amount 180 none none" in page_of(auditor, type="approval.requested").text
    team.owner.decide(held, "steer", args={"amount": 90})
    assert "amount 180 90 changed none" in page_of(auditor, type="approval.steered").text
    run.act(ledger, "refund", REFUND)
    sealing.seal()
    entry = Entry.objects.get(type="step.proposed")
    for page in (page_of(auditor, id=entry.id), visit("owner").run(run, f"entries/{entry.seq}/")):
        assert 'order "ORD-3300" left out changed left out changed amount 180 90 changed 90 changed' in page.text
        assert f"line {entry.position.index + 1} of an export" in page.text
        assert f"{entry.text} {entry.payload.text}" in page.text


def test_a_change_of_policy_is_shown_against_the_version_before(team, visit):
    team.set_rules({**LARGE_REFUND, "when": "args.amount > 500"})
    page = page_of(visit("auditor"), type="agent.configured")
    assert all(words in page.text for words in ("- when: args.amount > 100", "+ when: args.amount > 500"))
    assert page.html.count("<ins>") == page.html.count("<del>") == 1
