"""Requests that do the work of several, each part as if it had been sent alone."""

from approvals.api import pages
from tests.support.team import REFUND


def step(key, amount=1, **more):
    return {"key": key, "attempt": "first", "tool": "refund", "args": {"amount": amount}, **more}


def test_the_history_is_the_first_page_of_each_list_and_leads_on(team, ledger, monkeypatch):
    monkeypatch.setattr(pages, "MOST_BY_SEQ", 2)
    run = team.agent.open("ticket", task="support")
    for key in "abc":
        run.act(ledger, "lookup", key=key)
    run.post("memos", key="plan", value=[1])
    run.release()
    history = run.read(history=True)["history"]
    assert history["steps"]["results"] == [*run.steps().values()][:2]
    assert (history["memos"]["results"][0]["value"], history["sleeps"]) == ([1], {"results": [], "next": None})
    rest = team.agent.request("GET", history["steps"]["next"].partition("/api/v1")[2]).json()
    assert [one["key"] for one in rest["results"]] == ["c"]
    assert team.agent.claim(history=True)["history"] == history
    assert team.agent.post("/runs", 200, key="ticket", intent="Again", history=True)["history"] == history
    assert "history" not in run.read()


def test_a_finished_task_has_a_history_only_for_an_undo(team, ledger):
    run = team.agent.open(task="support")
    run.act(ledger, "book", undo={"tool": "cancel", "args": {}})
    run.post("finish", outcome="failed")
    assert "history" not in run.read(history=True)
    team.owner.control(run, "undo")
    assert [one["key"] for one in run.read(history=True)["history"]["steps"]["results"]] == ["book", "undo:book"]


def test_opening_and_asking_is_safe_to_send_again(team):
    first, again = (team.agent.post("/runs", n, key="k", intent="Refund", step=step("a", 180)) for n in (201, 200))
    assert (first["status"], first["step"]["answer"]["verdict"], first["step"]) == ("waiting", "wait", again["step"])
    other = team.agent.post("/runs", 200, key="k", intent="Refund", step=step("a", 1))["step"]
    assert (other["answer"], other["refusal"]["code"]) == (None, "key_reused")
    team.agent.post("/runs", 422, key="other", intent="Refund", step={"key": "a"})
    assert len(team.agent.get("/runs")["results"]) == 1


def test_a_step_releases_its_run_only_if_it_waits_and_no_worker_has_claimed_it_since(team):
    run = team.agent.open(task="support")
    run.report("refund", run.ask("refund", {"amount": 1}, release=1))
    assert not run.read()["released"]
    held = run.ask("refund", REFUND, key="large", release=1)
    assert (run.read()["released"], team.agent.claim()) == (True, None)
    team.owner.decide(held, "approve")
    assert team.agent.claim()["id"] == run.id
    run.ask("refund", REFUND, key="another", release=held["seq"])
    assert not run.read()["released"]


def test_a_finish_is_stale_after_an_edit_even_if_another_process_has_confirmed_it(team):
    run = team.agent.open()
    seq = run.ask("refund", REFUND)["seq"]
    team.owner.control(run, "edit", instruction="Refund half")
    assert run.post("finish", 409, outcome="completed", seq=run.read()["seq"])["code"] == "stale"
    run.post("recheck", seq=run.read()["seq"])
    assert run.post("finish", 409, outcome="completed", seq=seq)["code"] == "stale"
    assert run.post("finish", outcome="completed", seq=run.read()["seq"])["status"] == "completed"


def test_a_refusal_in_a_batch_stops_no_other_item(team):
    run = team.agent.open()
    asked = run.post("batch", steps=[step("a"), step("a", 2), step("b", 180)])["steps"]
    assert [one["refusal"]["code"] if one["refusal"] else one["answer"]["verdict"] for one in asked] == [
        *("go", "key_reused", "wait")
    ]
    reports = [{"key": key, "attempt": "first", "outcome": "done"} for key in "ba"]
    answer = run.post("batch", results=reports, steps=[step("a")])
    assert (answer["results"][0]["refusal"]["code"], answer["steps"][0]["answer"]["verdict"]) == ("not_granted", "done")


def test_a_malformed_or_overlong_batch_changes_nothing(team):
    run = team.agent.open()
    assert run.post("batch", 422, steps=[step("a"), {"key": "b"}])["errors"][0]["field"] == "steps.1.attempt"
    run.post("batch", 422, steps=[step(str(number)) for number in range(33)])
    assert run.steps() == {}
