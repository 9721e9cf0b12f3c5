import csv
import hashlib
import io
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from django.core.management import CommandError
from django.utils import timezone

from approvals.access import Caller
from approvals.commands import packs, restores
from approvals.domain import events
from approvals.domain.context import SYSTEM
from approvals.domain.refusals import Forbidden
from audit import keys, rows
from audit.models import Entry
from audit.verifier.command import verify_file
from audit.verifier.faults import Fault
from audit.verifier.packs import report
from tests.approvals.admin.visitor import Visitor
from tests.approvals.commands.auditing.kit import Pack, pick
from tests.audit.kit import tampered
from tests.support.operator import command
from tests.support.team import LARGE_REFUND, REFUND

DAY = 86400


def now():
    return timezone.now().isoformat()


def test_its_rows_agree_with_the_portals_own_for_every_way_that_an_action_can_end(team, ledger, clock, tmp_path):
    team.set_rules(LARGE_REFUND, {"name": "no wires", "tool": "wire", "then": "deny"})
    team.agent.open().ask("refund", REFUND, key="expired")
    team.agent.open().ask("email", key="lapsed")
    clock(2 * DAY)
    run, aborted, erased = team.agent.open(), team.agent.open(), team.agent.open()
    held = run.ask("refund", REFUND, key="steered")
    clock(20)
    team.owner.decide(held, "steer", args={**REFUND, "amount": 90}, reason="Half is fair, Zoë")
    run.act(ledger, "refund", REFUND, key="steered")
    run.act(ledger, "email", key="allowed", once="agent")
    aborted.ask("email", key="allowed", once="agent")
    run.ask("wire", key="forbidden")
    team.owner.decide(run.ask("refund", {**REFUND, "order": "ORD-2"}, key="denied"), "deny")
    run.ask("refund", {**REFUND, "amount": 900}, key="waiting")
    for outcome in ("failed", "unknown", "not_run"):
        run.report(outcome, run.ask("email", key=outcome), outcome)
    team.owner.decide(run.post("steps", key="asked", attempt="a", question={"prompt": "Which?"}), "answer", answer="B")
    aborted.act(ledger, "book", undo={"tool": "cancel", "args": {}})
    aborted.ask("refund", REFUND, key="aborted")
    team.owner.control(aborted, "abort")
    team.owner.control(aborted, "undo")
    aborted.act(ledger, "cancel", key="undo:book")
    erased.act(ledger, "email", {"to": "Forget me"})
    erased.post("finish", outcome="completed")
    command("audit", "erase", erased.id, "--reason", "They asked")
    team.require_votes(2, "owner", "backup")
    team.grant("backup")
    team.owner.decide(run.ask("refund", {**REFUND, "order": "ORD-4"}, key="quorum"), "approve")
    run.act(ledger, "refund", {**REFUND, "order": "ORD-4"}, key="quorum")

    pack = Pack(tmp_path)
    own = list(csv.DictReader(io.StringIO(command("audit", "report")[1:], newline="")))
    shared = sorted(own[0].keys() & pack.rows()[0].keys() - {"requested_at", "decided_at", "history", "rules"})
    assert pick(pack.rows(), *shared) == pick(own, *shared)
    assert {row["outcome"] for row in own} == {
        *("done", "failed", "unknown", "undone", "waiting", "ready", "denied", "expired", "not_run", "duplicate"),
        "erased",
    }
    assert sorted(pick(pack.rows("exceptions"), "kind", "by")) == [
        ("erasure", Entry.objects.get(type="run.erased").actor_name),
        ("expired_request", ""),
        ("standing_grant", team.name("backup")),
        *[("unknown_outcome", "")] * 2,
    ]
    assert f"It has all {len(own)} actions of every agent" in pack.verify()
    assert "<th>Requests that people decided</th><td>4</td>" in pack.files["report.html"]
    assert "<th>Longest</th><td>0:00:2" in pack.files["report.html"]


@pytest.fixture
def quarter(team, ledger, clock, tmp_path):
    """Two agents act before, in and after a period. The pack is of one of them."""
    other = team.subagent("other")
    ended = team.agent.open()
    ended.act(ledger, "email", {"to": "too early"}, key="before")
    ended.post("finish", outcome="completed")
    early = team.agent.open()
    held = early.ask("refund", REFUND, key="straddles")
    team.owner.post(f"/agents/{team.name('bot')}/pause", reason="A drill")
    clock(600)
    since = now()
    team.owner.post(
        f"/agents/{team.name('bot')}/resume",
        reason="Over",
        seq=Entry.objects.filter(stream=f"agent:{team.name('bot')}").count(),
    )
    team.owner.decide(held, "approve")
    run = team.agent.open()
    run.child(other).act(ledger, "email", {"to": "another's secret"})
    team.set_rules({**LARGE_REFUND, "when": "args.amount > 50"})
    team.set_rules({**LARGE_REFUND, "name": "another's rule"}, agent="other")
    team.set_person("backup", roles=["approver", "auditor"])
    for number in range(6):
        run.act(ledger, "email", {"number": number}, key=f"within-{number}")
    late = run.ask("refund", {**REFUND, "amount": 77}, key="decided-later")
    clock(10)
    until = now()
    team.owner.decide(late, "deny")
    team.agent.open().act(ledger, "email", {"to": "too late"}, key="after")
    team.set_person("outsider", active=False)
    return lambda *flags: Pack(tmp_path, "--to", until, "--agent", team.name("bot"), *flags, since=since)


def test_it_has_the_period_and_the_terms_in_force_and_no_data_of_other_agents(team, quarter):
    pack, bot = quarter(), f"agent:{team.name('bot')}"
    assert pick(pack.rows(), "step", "decision") == [
        ("straddles", "approved"),
        *((f"within-{number}", "allowed_by_policy") for number in range(6)),
        ("decided-later", "denied"),
    ]
    everything = "".join(pack.files.values())
    assert [text for text in ("too early", "too late", "another's") if text in everything] == []
    changes = pack.rows("changes")
    assert [(row["what"], row["detail"][:2]) for row in changes if row["kind"] == "policy"] == [
        ("in force at the start", "v1"),
        ("changed", "v2"),
    ]
    assert [pair for *pair, kind in pick(changes, "subject", "what", "kind") if kind == "pause"] == [
        [bot, "in force at the start"],
        [bot, "resumed"],
    ]
    assert [
        (row["subject"], row["detail"]) for row in changes if (row["kind"], row["what"]) == ("roles", "changed")
    ] == [(f"person:{team.name('backup')}", 'active true, roles ["approver","auditor"]')]
    assert f"It has all 8 actions of {team.name('bot')} from" in pack.verify()


@pytest.mark.one_database
def test_a_change_to_any_file_fails_and_is_named(quarter):
    pack = quarter("--sample", "2", "--seed", "s")
    actions, page = pack.files["actions.csv"], pack.files["report.html"]
    table = actions.splitlines(keepends=True)
    date = table[2][1:11]
    for changed, named in [
        (
            {"actions.csv": actions.replace(":77}", ":17}")},
            r"actions.csv, line 9, in requested_arguments, has .*17.*77",
        ),
        ({"actions.csv": actions.replace(table[2], table[2].replace(date, "2020-02-02"))}, "line 3, in requested_at"),
        ({"actions.csv": actions.replace(table[3], "")}, "actions.csv lacks a row at line 4: .*within-1"),
        ({"actions.csv": actions.replace(table[-1], "")}, "lacks a row at line 9"),
        (
            {"actions.csv": actions.replace(table[3], table[1] + table[3])},
            "has a row at line 4 that the entries do not",
        ),
        ({"actions.csv": actions + table[1]}, "ends with a row"),
        ({"actions.csv": actions.replace("\r\n", "\n")}, "another line ending"),
        ({"report.html": page.replace("Actions</th><td>8", "Actions</th><td>7")}, r"report.html.*Actions</th><td>7"),
        ({"changes.csv": pack.files["changes.csv"].replace("> 50", "> 500")}, "changes.csv.*in detail"),
        ({"sample.csv": table[0] + table[1] * 2}, "sample.csv"),
        ({"exceptions.csv": None}, "lacks exceptions.csv"),
        ({"summary.html": "All is well"}, 'nothing vouches for: "summary.html"'),
    ]:
        with pytest.raises(Fault, match=named):
            pack.verify_with(changed)
    pack.path.write_bytes(pack.path.read_bytes()[:-40])
    with pytest.raises(Fault, match="damaged or cut short"):
        pack.verify()


@pytest.mark.one_database
def test_no_payload_or_entry_can_be_left_out_and_the_period_cannot_be_moved(quarter):
    pack = quarter()
    header, *entries, last = pack.lines()

    def fails(named, lines):
        with pytest.raises(Fault, match=named):
            pack.verify_with({"proofs.jsonl": lines})

    shown = [line["index"] for line in entries if line["payload"]]
    assert len(shown) > 30
    for index in shown:
        blanked = [{**line, "payload": None} if line["index"] == index else line for line in entries]
        named = "does not record" if index == shown[-1] else rf"Entry {index} \(line {index + 2}\) .*was left out"
        fails(named, [header, *blanked, last])
    fails("Entry 20 .* is missing", [header, *entries[:20], *entries[21:], last])
    fails(
        'gives "from" as "2021',
        [{**header, "selection": {**header["selection"], "from": "2021-01-01T00:00Z"}}, *entries, last],
    )
    fails('gives "agents" as "x"', [{**header, "selection": {**header["selection"], "agents": "x"}}, *entries, last])
    moved = next(line for line in entries if "within-5" in (line["payload"] or ""))
    moved["entry"] = re.sub(r'"time":"\d{4}', '"time":"2020', moved["entry"])
    fails(f"Entry {moved['index']} .* one of them was changed", [header, *entries, last])


def test_a_seed_draws_the_same_sample_anywhere_and_by_the_documented_rule(quarter):
    pack = quarter("--sample", "3", "--seed", " Q1 2027 ")

    def drawn(seed):
        ranked = sorted(
            pack.rows(), key=lambda r: hashlib.sha256(f"{seed}\n{r['run']}\n{r['entry']}".encode()).digest()
        )
        return ranked[:3]

    assert pack.rows("sample") == drawn("Q1 2027") == quarter("--sample", "5", "--seed", "Q1 2027").rows("sample")[:3]
    assert pack.files["report.html"].count("<h3>Sampled action") == 3
    later = pack.verify(sample=3, seed="chosen afterwards")
    assert re.findall("Step: (.*)", later) == [row["step"] for row in drawn("chosen afterwards")]
    assert '"what":"denied","reason":"Checked the order"' in pack.verify(sample=1000, seed="all")


def test_a_later_restore_that_may_have_lost_a_part_of_the_period_is_an_exception(quarter, clock):
    within = Entry.objects.get(type="agent.resumed").time
    for copy in (within, timezone.now()):
        restores.note_restore(Caller(SYSTEM), events.PortalRestored(copy, 1, moved=False))
    [restore] = quarter().rows("exceptions")
    assert (restore["kind"], f"{within:%H:%M:%S}" in restore["detail"]) == ("restore", True)


def test_observed_calls_and_self_confirmations_are_exceptions(team, ledger, tmp_path):
    team.configure(mode="observe")
    team.set_rules(LARGE_REFUND, {"name": "no wires", "tool": "wire", "then": "deny"})
    run = team.agent.open()
    for tool in ("refund", "wire", "email"):
        run.act(ledger, tool, REFUND)
    team.configure(mode="enforce")
    team.set_rules({**LARGE_REFUND, "confirm": True}, {"name": "trial", "then": "deny", "observe": True})
    team.set_person("dev", roles=[])
    own = team.caller("agent", "bot", "--for", team.name("dev")).open()
    Visitor(team.name("dev")).request(own.ask("refund", REFUND)).send("approve", reason="I meant it")
    own.act(ledger, "refund", REFUND)

    pack, dev = Pack(tmp_path), team.name("dev")
    assert pick(pack.rows(), "decision", "decided_by", "on_behalf_of", "exceptions") == [
        ("observed", "", "", "would_have_been_held"),
        ("observed", "", "", "would_have_been_denied"),
        ("allowed_by_policy", "", "", ""),
        ("approved", dev, dev, "self_confirmation, would_have_been_denied"),
    ]
    assert "large refund (observed: ask when args.amount > 100)" in pack.rows()[0]["rules"]
    assert ("self_confirmation", dev, "I meant it") in pick(pack.rows("exceptions"), "kind", "by", "reason")
    modes = [row["detail"].split(", ")[1] for row in pack.rows("changes") if row["kind"] == "policy"]
    assert modes == ["enforced", "observed only", "observed only", "enforced", "enforced"]
    assert pack.verify().startswith("OK.")


def test_agents_text_stays_text_and_credentials_stay_out_of_the_report(team, ledger, tmp_path):
    team.configure(secret_fields=["pin"])
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    args = {"command": f"curl -H 'token: {token}'", "pin": 987654, "note": "<script>x</script>;=1\u202e\n", "n": 10**30}
    run = team.agent.open()
    run.act(ledger, "=cmd|calc", args, key="@key")
    run.agent.request(
        "POST", f"/runs/{run.id}/steps", content='{"key":"k","attempt":"a","tool":"t","args":{"a":19.90}}'
    )
    pack = Pack(tmp_path)
    first, second = pack.rows()
    assert (first["tool"], first["step"], second["requested_arguments"]) == ("'=cmd|calc", "'@key", '{"a":19.90}')
    assert json.loads(first["executed_arguments"]) == {
        **args,
        "command": "curl -H 'token: [masked]'",
        "pin": "[masked]",
    }
    readable = "".join(text for name, text in pack.files.items() if name != "proofs.jsonl")
    assert [text for text in (token, "987654", "\u202e", ";=") if text in readable] == []
    assert "<script" not in pack.files["report.html"]
    assert "masks credentials in 2 entries" in pack.verify()


def test_a_long_table_on_the_page_says_where_the_rest_is(quarter, monkeypatch):
    monkeypatch.setattr(report, "_MOST_LISTED", 4)
    assert "the first 4 of 6.</b> actions.csv has them all" in quarter().files["report.html"]


def test_a_run_that_is_erased_while_the_pack_is_made_is_shown_as_erased(team, ledger, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "BATCH", 3)
    run = team.agent.open()
    run.act(ledger, "email")
    run.post("finish", outcome="completed")
    proposed = Entry.objects.filter(id__lte=Entry.objects.get(type="step.proposed").id).count()

    def meanwhile(what, count):
        if count == proposed:
            command("audit", "erase", run.id)

    chosen = packs.selection("2020-01-01", "", [], "", "")
    (path := tmp_path / "pack").write_bytes(b"".join(packs.pack(Caller(SYSTEM), chosen, meanwhile)))
    assert verify_file(str(path), keys.first()).startswith("OK.")
    assert b'"erased"' in zipfile.ZipFile(path).read("actions.csv")


def test_a_bad_request_or_a_damaged_log_gives_no_pack(team, ledger, tmp_path):
    for flags, said in [
        (["--to", "2019-01-01"], "must come after"),
        (["--from", "2999-01-01"], "in the past"),
        (["--agent", "nobody"], "no agent"),
        (["--sample", "5"], "needs a seed"),
        (["--sample", "1001", "--seed", "x"], "from 1 to 1000"),
        (["--seed", "x"], "how many"),
    ]:
        with pytest.raises(CommandError, match=said):
            Pack(tmp_path, *flags)
    with pytest.raises(Forbidden):
        packs.pack(Caller.person(team.name("owner")), packs.selection("2020-01-01", "", [], "", ""))
    (existing := tmp_path / "notes").write_text("Mine")
    with pytest.raises(CommandError, match="File exists"):
        command("audit", "pack", str(existing), "--from", "2020-01-01")
    assert not Entry.objects.filter(type="log.exported").exists()
    team.agent.open().act(ledger, "email")
    granted = Entry.objects.get(type="step.granted").id
    with (
        tampered(f"DELETE FROM audit_payload WHERE entry_id = {granted}"),
        pytest.raises(CommandError, match="incomplete"),
    ):
        Pack(tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("notes", "Mine")]


@pytest.mark.one_database
def test_the_first_pack_that_was_made_verifies_with_no_home_from_a_file_a_pipe_or_a_folder(tmp_path):
    """Its report is compared byte for byte, so this fails at any change to what a report says."""
    stored = Path(__file__).parents[3] / "audit" / "verifier" / "pack-1.zip"
    key = stored.with_suffix(".key")
    zipfile.ZipFile(stored).extractall(tmp_path / "unpacked")
    for file in (stored, tmp_path / "unpacked"):
        assert verify_file(str(file), str(key)).startswith("OK.")
    arguments = [sys.executable, "-m", "agentpause", "audit", "verify", "-", "--key", str(key)]
    env = {"AGENTPAUSE_HOME": str(tmp_path / "home"), "LC_ALL": "C", "TZ": "Asia/Tokyo"}
    done = subprocess.run(arguments, input=stored.read_bytes(), env=env, capture_output=True)
    assert (done.stdout[:3], done.stderr, (tmp_path / "home").exists()) == (b"OK.", b"", False)
