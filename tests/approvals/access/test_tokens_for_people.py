"""Two developers hold tokens of one agent, each made for its holder."""

import pytest

from approvals.api.urls import urlpatterns
from tests.support.team import REFUND


@pytest.fixture
def first(team):
    return team.caller("agent", "bot", "--for", team.name("backup"))


@pytest.fixture
def second(team):
    return team.caller("agent", "bot", "--for", team.name("outsider"))


def test_one_reaches_nothing_of_the_others_runs(team, first, second):
    run = second.open("ticket", task="job")
    held = run.ask("refund", REFUND)
    run.report("email", run.ask("email"), "unknown")
    team.owner.decide(held, "approve")
    run.release()
    assert [first.get(path)["results"] for path in ("/runs", "/approvals", "/escalations")] == [[], [], []]
    routes = [str(url.pattern) for url in urlpatterns]
    paths = [route.removeprefix("api/v1").replace("<str:run_id>", run.id) for route in routes if "run_id" in route]
    answers = {first.request(method, path, {}).status_code for path in paths for method in ("GET", "POST")}
    assert (len(paths) > 20, answers) == (True, {404, 405})
    first.get(f"/approvals/{held['approval']}", 404)
    first.post("/runs", 404, key="child", intent="x", parent=run.id)
    assert first.post("/runs", 409, key="ticket", intent="x")["code"] == "key_taken"
    assert (first.claim(), second.claim()["id"], team.agent.get(f"/runs/{run.id}")["id"]) == (None, run.id, run.id)


def test_a_once_key_that_the_other_spent_is_not_repeated_and_tells_nothing(first, second, ledger):
    second.open().act(ledger, "pay", once="agent")
    told = first.open().ask("pay", once="agent")
    assert (told["verdict"], told["result"], told["args"], told["erased"]) == ("done", None, None, True)
    assert second.open().ask("pay", once="agent")["result"] == {"id": 1}


def test_one_cannot_go_on_with_the_others_conversation(first, second):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Fix it"}
    second.post("/claude/hooks", **event)
    first.post("/claude/hooks", 404, **event)
