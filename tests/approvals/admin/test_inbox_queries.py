"""The queries behind the inbox give the answers of the rules."""

from approvals import access, models
from approvals.access import Caller
from approvals.models.store import as_records, stored_state
from approvals.selectors import inbox
from tests.approvals.admin.test_inbox import requests_on
from tests.support.team import LARGE_REFUND, REFUND


def test_the_queries_agree_with_the_checks_on_each_record(team):
    helper = team.subagent()
    team.set_person("member", groups=["desk"])
    team.set_person("contact", roles=[])
    team.set_person("retired", roles=[], groups=["desk"])
    team.set_rules(LARGE_REFUND, {"name": "payout", "tool": "payout", "then": "ask", "approvers": ["group:desk"]})
    for_owner = team.caller("agent", "bot", "--for", team.name("owner"))
    taken, handed, plain = (team.agent.open() for _ in range(3))
    for run in (taken, taken.child(helper), handed, plain.child(helper), for_owner.open().child(helper), helper.open()):
        run.report("email", run.ask("email"), "unknown")
        run.ask("refund", REFUND)
    team.agent.open().ask("payout")
    team.agent.post(f"/runs/{for_owner.open().id}/steps", key="refund", attempt="a", tool="refund", args=REFUND)
    team.agent.open().sleep(team.name("contact"))
    team.admin.control(taken, "takeover")
    team.admin.control(handed, "takeover")
    team.admin.control(handed, "reassign", owner=team.name("member"))

    state, answers = stored_state(), set()
    pending = as_records(models.Approval.objects.filter(status="pending"))
    for caller in map(Caller.person, models.Person.objects.values_list("username", flat=True)):
        decidable = {a.token for a in pending if not access.why_not_decide(state, caller, a)}
        assert {row.token for row in access.decidable_approvals(state, caller)} == decidable
        answers.add(frozenset(decidable))

        seen = [run for run in as_records(models.Run.objects.all()) if access.can_see(state, caller, run)]
        settles = {run.id for run in seen if run.unknown and not access.why_not(state, caller, run, access.OWNERS)}
        assert {row.run_id for row in access.unsettled_steps(state, caller)} == settles
        if not access.reads_all(state, caller):
            assert {run.id for run in seen} <= set(access.candidate_runs(state, caller, 100))
    assert len(answers) == 5  # nobody's, and those of the owner, the backup, the outsider and the member


def test_a_long_inbox_is_paged_and_the_sidebar_stops_counting(team, visit, monkeypatch):
    run = team.agent.open()
    held = [run.ask(f"tool{number}", ask=True)["approval"] for number in range(21)]
    monkeypatch.setattr(inbox, "_BADGE", 9)
    first = visit("owner").get("inbox/")
    assert all(words in first.text for words in ("(9+) Inbox", "To decide 21", "1 to 20 of 21"))
    assert requests_on(first) + requests_on(visit("owner").get("inbox/", requests=2)) == held


def test_each_section_is_paged_by_itself(team, visit, monkeypatch):
    monkeypatch.setattr("approvals.admin.inbox._ROWS", 2)
    for number in range(3):
        run = team.agent.open()
        run.report(f"doubt{number}", run.ask(f"doubt{number}"), "unknown")
    run.ask("refund", REFUND)
    owner = visit("owner")
    pages = [owner.get("inbox/", unknown=number).text for number in ("", "x", 2, 99)]
    listed = [[number for number in range(3) if f"doubt{number}" in page] for page in pages]
    assert listed == [[0, 1], [0, 1], [2], [2]]
    assert all(words in page for page in pages for words in ("(4) Inbox", "to settle 3", "To decide 1"))


def test_what_a_passed_deadline_leaves_is_on_the_page_that_met_it(team, visit, clock):
    owner = visit("owner")
    team.agent.open().ask("email", lease_seconds=1)
    clock(2)
    assert "Unknown outcomes to settle 1" in owner.get("inbox/").text
