import csv
import io
import json
import unicodedata

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.access import Caller
from approvals.commands import report as reports
from approvals.domain.refusals import Forbidden
from approvals.selectors import report_rows
from audit.models import Entry
from tests.audit.kit import tampered
from tests.support.portal import ROOT
from tests.support.team import LARGE_REFUND, REFUND

SIGNS = "=+-@"


def parsed(text):
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


def report(team, *flags):
    return parsed(team.portal.command("audit", "report", *flags))


def pick(row, *columns):
    return tuple(row[column] for column in columns)


def history(row):
    return [(say.get("by", "").partition("-")[0], say["what"], say["reason"]) for say in json.loads(row["history"])]


def test_a_steered_refund_is_one_row_with_both_arguments_and_its_times(team, ledger, clock):
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    clock(90)
    team.owner.decide(held, "steer", args={**REFUND, "amount": 90}, reason="Half is fair, Zoë")
    clock(30)
    run.act(ledger, "refund", REFUND)
    [row] = report(team)
    assert pick(row, "agent", "run", "entry", "step", "tool") == (team.name("bot"), run.id, "2", "refund", "refund")
    assert [json.loads(row[f"{stage}_arguments"])["amount"] for stage in ("requested", "executed")] == [180, 90]
    assert row["rules"].startswith("large refund (ask)")
    assert row["policy_versions"] == f"{team.name('bot')} v1"
    assert pick(row, "decision", "decided_by", "reason") == ("steered", team.name("owner"), "Half is fair, Zoë")
    assert 90 <= int(row["seconds_to_decide"]) <= int(row["seconds_to_finish"]) - 29
    assert pick(row, "outcome", "detail") == ("done", '{"id":1}')
    assert Entry.objects.get(type="log.exported").data["form"] == "report"
    assert all(f"`{column}`" in (ROOT / "docs" / "auditors/auditing.md").read_text() for column in row)


def test_a_call_that_went_only_because_it_was_observed_is_not_said_to_be_allowed(team, ledger):
    team.configure(mode="observe")
    run = team.agent.open()
    run.act(ledger, "refund", REFUND)
    run.act(ledger, "email")
    assert [row["decision"] for row in report(team)] == ["observed", "allowed_by_policy"]


def test_every_way_that_an_action_can_end_has_its_row(team, ledger, clock, monkeypatch):
    team.set_rules(LARGE_REFUND, {"name": "no wires", "tool": "wire", "then": "deny"})
    late = team.agent.open()
    late.ask("refund", REFUND, key="expired")
    clock(40 * 86400)
    run, aborted = team.agent.open(), team.agent.open()
    run.act(ledger, "email", key="allowed", once="agent")
    aborted.ask("email", key="allowed", once="agent")
    run.ask("wire", key="forbidden")
    team.owner.decide(run.ask("refund", {**REFUND, "order": "ORD-2"}, key="denied"), "deny")
    team.owner.decide(run.ask("refund", REFUND, key="unused"), "approve")
    run.ask("refund", REFUND, key="waiting")
    for outcome in ("failed", "unknown", "not_run"):
        run.report(outcome, run.ask("email", key=outcome), outcome)
    team.owner.decide(run.post("steps", key="asked", attempt="a", question={"prompt": "Which?"}), "answer", answer="B")
    aborted.ask("refund", REFUND, key="aborted")
    team.owner.control(aborted, "abort")

    rows = report(team)
    assert [(*pick(row, "step", "decision", "outcome"), bool(row["executed_arguments"])) for row in rows] == [
        ("expired", "expired", "expired", False),
        ("allowed", "allowed_by_policy", "done", True),
        ("allowed", "", "duplicate", False),
        ("forbidden", "denied_by_policy", "denied", False),
        ("denied", "denied", "denied", False),
        ("unused", "approved", "ready", False),
        ("waiting", "pending", "waiting", False),
        ("failed", "allowed_by_policy", "failed", True),
        ("unknown", "allowed_by_policy", "unknown", True),
        ("not_run", "allowed_by_policy", "ready", False),
        ("asked", "answered", "done", False),
        ("aborted", "withdrawn", "not_run", False),
    ]
    assert (rows[3]["rules"], rows[7]["seconds_to_finish"].isdigit()) == ("no wires (deny)", True)
    monkeypatch.setattr(reports, "BATCH", 3)
    monkeypatch.setattr(reports, "_BATCH_CHARACTERS", 200)
    assert report(team) == rows


def test_every_vote_is_there_across_requests_and_standing_grants(team, ledger):
    team.require_votes(2, "owner", "backup", "outsider")
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    team.outsider.decide(held, "approve", reason="Fine by me")
    team.set_person("outsider", active=False)
    team.owner.decide(held, "steer", args={**REFUND, "amount": 150}, reason="A bit less")
    grant = team.grant("backup", reason="Lost batch")
    run.act(ledger, "refund", REFUND)
    team.grant("owner", reason="Agreed")
    run.act(ledger, "refund", REFUND, key="covered")

    steered, covered = report(team)
    assert history(steered) == [
        ("outsider", "approved", "Fine by me"),
        ("outsider", "vote_voided", "They were deactivated."),
        ("owner", "steered", "A bit less"),
        ("backup", "approved", "Lost batch"),
    ]
    assert json.loads(steered["history"])[-1]["grant"] == grant["id"]
    assert pick(steered, "decision", "decided_by") == ("steered", f"{team.name('owner')}, {team.name('backup')}")
    assert sorted(history(covered)) == [("backup", "approved", "Lost batch"), ("owner", "approved", "Agreed")]
    assert pick(covered, "decision", "outcome") == ("approved", "done")
    by_outsider = reports.report(Caller.person(team.name("auditor")), {"person": team.name("outsider"), "run": run.id})
    assert parsed(b"".join(by_outsider).decode()) == [steered]


@pytest.mark.parametrize("how", ["revoked", "voided"])
def test_a_vote_that_no_longer_stood_is_not_credited(team, ledger, how):
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    if how == "revoked":
        team.backup.post(f"/grants/{team.grant('backup', reason='Too hasty')['id']}/revoke", reason="A mistake")
    else:
        team.backup.decide(held, "approve", reason="Too hasty")
        team.set_person("backup", active=False)
        assert pick(report(team)[0], "decided_by", "reason") == ("", "")
    team.grant("owner", reason="Lost batch")
    run.act(ledger, "refund", REFUND)
    [row] = report(team)
    assert pick(row, "decided_by", "reason", "outcome") == (team.name("owner"), "Lost batch", "done")
    assert history(row)[0] == ("backup", "approved", "Too hasty")


def test_an_undo_says_who_ordered_it_and_why(team, ledger):
    run = team.agent.open()
    run.act(ledger, "book", undo={"tool": "cancel", "args": {}})
    run.post("finish", outcome="completed")
    team.owner.control(run, "undo", reason="Wrong day")
    run.act(ledger, "cancel", {}, key="undo:book")
    [row] = parsed(
        b"".join(reports.report(Caller.person(team.name("auditor")), {"person": team.name("owner")})).decode()
    )
    assert (*pick(row, "step", "outcome"), history(row)) == (
        "undo:book",
        "done",
        [("owner", "undo_requested", "Wrong day")],
    )


def test_data_that_is_gone_or_malformed_is_not_passed_over(team, ledger):
    run = team.agent.open()
    run.act(ledger, "email")
    team.owner.decide(run.ask("refund", REFUND), "deny")
    of_type = "WHERE entry_id IN (SELECT id FROM audit_entry WHERE type = '{}')".format
    for kind, outcomes in {
        "approval.denied": ["done", "missing"],
        "approval.requested": ["done", "missing"],
        "step.granted": ["missing", "denied"],
        "step.reported": ["missing", "denied"],
        "step.proposed": ["missing", "missing"],
    }.items():
        with tampered(f"DELETE FROM audit_payload {of_type(kind)}"):
            rows = report(team)
        assert [row["outcome"] for row in rows] == outcomes, kind
        assert not any(row["decision"] for row in rows if row["outcome"] == "missing")
    malformed = f"UPDATE audit_payload SET text = '{{' {of_type('approval.denied')}"
    with tampered(malformed), pytest.raises(CommandError, match="The report is incomplete"):
        report(team)


def test_an_erased_run_keeps_a_row_for_each_action(team, ledger):
    run = team.agent.open()
    for key in ("first", "second"):
        run.act(ledger, "email", {"to": "Mrs Private"}, key=key)
    run.post("finish", outcome="completed")
    team.portal.command("audit", "erase", run.id, "--reason", "Request 41")
    rows = report(team, "--agent", team.name("bot"))
    assert [pick(row, "run", "outcome") for row in rows] == [(run.id, "erased")] * 2
    assert (rows[0]["detail"].endswith("Request 41"), "Private" in str(rows)) == (True, False)


def test_flags_choose_days_in_the_portals_zone_and_a_mistake_takes_nothing(team, settings):
    settings.TIME_ZONE = "Pacific/Kiritimati"
    team.agent.open().ask("email")
    team.subagent().open().ask("search")
    for flag, value in (("--from", "soon"), ("--to", "2027-02-30"), ("--agent", "nobot")):
        with pytest.raises(CommandError, match=f"^{flag}: .*{value}"):
            report(team, flag, value)
    with pytest.raises(Forbidden):
        reports.report(Caller.person(team.name("owner")), {})
    assert not Entry.objects.filter(type="log.exported").exists()

    [row] = report(team, "--agent", team.name("helper"))
    day = row["requested_at"][:10]
    assert (row["tool"], row["requested_at"][-6:]) == ("search", "+14:00")
    assert row in report(team, "--from", day, "--to", day)
    assert row not in report(team, "--to", f"{day}T00:00")


def test_more_actions_in_a_batch_take_no_more_queries(team, ledger):
    def count():
        run = team.agent.open()
        team.owner.decide(run.ask("refund", REFUND), "approve")
        run.act(ledger, "refund", REFUND)
        lines = reports.report(Caller.person(team.name("auditor")), {})
        with CaptureQueriesContext(connection) as queries:
            list(lines)
        return len(queries)

    assert count() == count() == count()


def test_what_an_agent_wrote_stays_text_and_its_arguments_stay_exact(team):
    args = {"note": 'a;=1+1;"@x\r\n=2\t\x00\x7f\u202e\U000e0041 Zoë', "n": 10**30}
    team.owner.decide(team.agent.open().ask("=cmd", args, key="+1", ask=True), "deny", reason="No;-1\n@A1\x00")
    [row] = report(team)
    assert pick(row, "tool", "step", "reason") == ("'=cmd", "'+1", r"No;'-1\n@A1\u0000")
    assert json.loads(row["requested_arguments"]) == args


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_starts_a_formula_however_the_line_is_split(delimiter):
    signs = [chr(code) for code in range(0x10000) if unicodedata.normalize("NFKC", chr(code)) in [*SIGNS, "\u2212"]]
    leads = ["", " ", "\t", "\r", "\n", "\x00", "\u00a0", "\u3000", "\ufeff", '"', '" ', "a,", '","']
    texts = [f"{start}{lead}{sign}1" for start in ("", "a;", "a;;") for lead in leads for sign in signs]
    written = b"".join(report_rows.line(["a;", text, report_rows.as_json({text: [text]})]) for text in texts).decode()
    rows = list(csv.reader(io.StringIO(written, newline=""), delimiter=delimiter))
    assert len(written.splitlines()) == len(texts)
    assert [cell for row in rows for cell in row if cell.strip()[:1] in signs] == []


@pytest.mark.parametrize("letter", ["x", "\U0001f600", "\x00"])
def test_a_cell_too_long_for_a_spreadsheet_says_that_it_is_cut(letter):
    [[short, long]] = csv.reader([report_rows.line([letter * 5000, letter * 40_000]).decode()])
    assert ("CUT" in short, "[CUT from 40000 characters" in long) == (False, True)
    assert len(long.encode("utf-16-le")) <= 2 * 32_767
