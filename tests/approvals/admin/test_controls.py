import pytest

from tests.scenarios.test_pause import TRANSFER

EVENTS = {
    "pause": "pause.requested",
    "resume": "run.resumed",
    "edit": "run.edited",
    "undo": "undo.requested",
    "takeover": "run.taken_over",
    "reassign": "run.reassigned",
    "abort": "run.aborted",
}
ALLOWED = {"backup": set(EVENTS), "admin": {"pause", "takeover", "reassign", "abort"}, "auditor": set()}


@pytest.fixture
def paused(team):
    run = team.agent.open(plan=["Look up", "Refund"], context={"note": "a\r\nb"})
    run.act([], "reserve", undo={"tool": "release", "args": {}})
    team.owner.control(run, "pause")
    run.post("heartbeat")
    return run


@pytest.mark.parametrize("verb", EVENTS)
def test_each_control_is_offered_to_exactly_those_who_may_use_it(team, visit, paused, verb):
    typed = {"reason": "My reason", "instruction": "Slower", "owner": team.name("outsider")}
    before = paused.types()
    for who, allowed in ALLOWED.items():
        page = visit(who).run(paused)
        assert (f"runs/{paused.id}/{verb}/" in page.links) == (verb in allowed)
        if verb not in allowed:
            assert f'id="why-{verb}"' in page.html
            assert visit(who).run(paused, f"{verb}/").send(**typed).status == 403
    form = visit("backup").run(paused, f"{verb}/")
    assert "Pick a reason" in form.send(**{**typed, "reason": ""}).text
    assert paused.types() == before

    form.send(**typed)
    entry = next(entry for entry in paused.journal()[len(before) :] if entry["type"] == EVENTS[verb])
    assert (entry["actor"]["name"], entry["data"]["reason"]) == (team.name("backup"), "My reason")


def test_a_forced_pause_without_grace_cuts_a_prohibited_interruption(team, visit, ledger):
    run = team.agent.open(prohibited_interruptions=[TRANSFER], pause_points=["debit"])
    run.act(ledger, "debit")
    visit("owner").run(run, "pause/").send(reason="Now", grace_seconds="0", force="on")
    assert run.ask("credit")["verdict"] == "paused"


def test_a_resume_cannot_lift_a_pause_that_its_sender_was_never_told_of(team, visit, paused):
    form = visit("owner").run(paused, "resume/")
    team.backup.control(paused, "pause", reason="Fraud alert")
    stale = form.send(reason="").send(reason="Looks fine")
    assert all(words in stale.text for words in ("after you last looked", "Fraud alert"))
    assert paused.status == "paused"
    stale.send()
    assert paused.status == "running"


def test_an_edit_sends_only_what_was_changed(visit, paused):
    form = visit("owner").run(paused, "edit/")
    assert "Nothing has changed" in form.send(reason="Why").text
    assert "Enter a JSON object" in form.send(reason="Why", context="[]").text
    form.send(reason="Why", plan="Look up\r\n\r\nReplace")
    assert paused.journal()[-1]["data"] == {"reason": "Why", "plan": ["Look up", "Replace"]}


def test_a_stale_edit_shows_the_newer_plan_and_does_not_put_the_old_one_back(team, visit, paused):
    form = visit("owner").run(paused, "edit/")
    team.backup.control(paused, "edit", plan=[{"step": "Newer"}])
    stale = form.send(reason="Why", context='{"limit": 5}')
    assert all(words in stale.text for words in ("after you last looked", "Newer"))
    stale.send()
    assert (paused.read()["plan"], paused.read()["context"]) == ([{"step": "Newer"}], {"limit": 5})


def test_undo_shows_its_order_first_and_refuses_if_the_list_has_changed(team, visit, ledger):
    run = team.agent.open()
    run.act(ledger, "flight", undo={"tool": "cancel_flight", "args": {}})
    run.act(ledger, "email")
    late = run.ask("hotel")
    team.owner.control(run, "abort")
    form = visit("owner").run(run, "undo/")
    run.report("hotel", late, undo={"tool": "cancel_hotel", "args": {}})

    stale = form.send(reason="Cancelled")
    assert ("after you last looked" in stale.text, run.read()["undo_queue"]) == (True, [])
    places = [stale.text.index(words) for words in ("cancel_hotel", "cancel_flight", "Cannot be undone", "email")]
    assert places == sorted(places)
    stale.send()
    assert run.read()["undo_queue"] == ["undo:hotel", "undo:flight"]

    run.report("undo:hotel", run.ask("cancel_hotel", key="undo:hotel"), "failed", error="Closed")
    again = visit("owner").run(run, "undo/")
    assert "Their undo failed" in again.text
    again.send(reason="Try again", retry="on")
    assert run.read()["undo_queue"] == ["undo:hotel", "undo:flight"]


def test_only_someone_who_has_seen_the_pause_on_an_undo_overrules_it(team, visit, ledger):
    run = team.agent.open()
    run.act(ledger, "flight", undo={"tool": "cancel_flight", "args": {}})
    team.owner.control(run, "abort")
    form = visit("owner").run(run, "undo/")
    form.send(reason="Cancelled")
    team.backup.control(run, "pause", reason="Keep the flight")
    form.send(reason="Cancelled")
    assert run.ask("cancel_flight", key="undo:flight")["verdict"] != "go"

    informed = visit("owner").run(run, "undo/")
    assert all(words in informed.text for words in ("Keep the flight", "overrules it"))
    informed.send(reason="It must go")
    assert run.ask("cancel_flight", key="undo:flight")["verdict"] == "go"
