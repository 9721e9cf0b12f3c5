import json
from datetime import datetime, timedelta

import pytest

from tests.support import mcp_tasks
from tests.support.manual import sample
from tests.support.mcp_tasks import TASKS
from tests.support.team import REFUND

DORMANCY = "agentpause/dormancy"


class Watcher:
    def __init__(self, team, caller):
        self._send, self._token = team.portal.send, caller.token

    def post(self, body=None, headers=None, content=None, method="POST", path="/mcp"):
        headers = {"Authorization": f"Bearer {self._token}", **(headers or {})}
        headers = {name: value for name, value in headers.items() if value is not None}
        return self._send(method, path, json=body, content=content, params=None, headers=headers)

    def ask(self, method, tasks=True, **params):
        reply = self.post(*mcp_tasks.request(method, params, tasks=tasks)).json()
        assert (reply["jsonrpc"], reply["id"]) == ("2.0", 7)
        return reply.get("result", reply.get("error"))

    def watch(self, run_id, tasks=True):
        return self.ask("tools/call", tasks, name="watch_run", arguments={"run_id": run_id})

    def get(self, task):
        return self.ask("tasks/get", taskId=task["taskId"])

    def state(self, task):
        read = self.get(task)
        return read["status"], read["_meta"][DORMANCY]["state"]


@pytest.fixture
def watcher(team):
    return Watcher(team, team.owner)


@pytest.fixture
def run(team):
    return team.agent.open()


def test_discovery_names_both_extensions_and_the_tool(watcher):
    found = watcher.ask("server/discover")
    assert found["supportedVersions"] == ["2026-07-28"]
    assert found["capabilities"]["extensions"] == {TASKS: {}, DORMANCY: {"version": 1}}
    assert [tool["name"] for tool in watcher.ask("tools/list")["tools"]] == ["watch_run"]


def test_a_dormant_run_is_a_working_task_with_the_documented_payload(team, watcher, run):
    run.sleep(team.backup.name, heartbeat_seconds=60)
    task = watcher.get(watcher.watch(run.id))
    payload, shown = task["_meta"][DORMANCY], run.read()
    assert (task["status"], "dormant on purpose" in task["statusMessage"]) == ("working", True)
    assert payload == {
        "version": 1,
        "state": "dormant",
        "type": "consequential",
        "enteredAt": shown["dormancy"]["entered_at"],
        "resumeCondition": "They reply",
        "wakeBy": shown["dormancy"]["wake_by"],
        "heartbeatIntervalMs": 60_000,
        "lastHeartbeatAt": shown["last_contact_at"],
        "budget": {
            "count": {"limit": 10, "used": 1, "left": 9, "reserved": 0},
            "seconds": {"limit": 604_800, "used": 3600, "left": 601_200, "reserved": 3600},
            "perSeconds": 8 * 86400,
            "shared": False,
        },
        "safetyContact": team.backup.name,
    }
    documented = json.loads(sample("agents/watchers.md", '"taskId"'))
    assert (documented.keys(), documented["_meta"][DORMANCY].keys()) == (task.keys(), payload.keys())


def test_a_watch_follows_its_run_to_the_end(team, watcher, run):
    task = watcher.watch(run.id)
    seen = [watcher.state(task)]
    held = run.ask("refund", REFUND)
    seen.append(watcher.state(task))
    assert watcher.get(task)["_meta"][DORMANCY]["heartbeatIntervalMs"] is None
    team.owner.decide(held, "deny")
    team.owner.control(run, "pause")
    run.ask("lookup")
    seen.append(watcher.state(task))
    team.owner.control(run, "resume")
    run.post("finish", outcome="completed", result={"paid": 0})
    assert seen == [("working", "running"), ("working", "waiting"), ("working", "paused")]
    ended = watcher.get(task)
    assert (ended["status"], ended["result"]["isError"]) == ("completed", False)
    assert ended["result"]["structuredContent"]["result"] == {"paid": 0}
    assert datetime.fromisoformat(ended["lastUpdatedAt"]) > datetime.fromisoformat(task["lastUpdatedAt"])


def test_an_aborted_run_completes_its_task_with_a_tool_error(team, watcher, run):
    task = watcher.watch(run.id)
    team.owner.control(run, "abort")
    watcher.ask("tasks/cancel", taskId=task["taskId"])
    assert (watcher.state(task), watcher.get(task)["result"]["isError"]) == (("completed", "aborted"), True)
    assert watcher.watch(run.id)["structuredContent"]["state"] == "aborted"


@pytest.mark.parametrize(("terms", "silences"), [({"heartbeat_seconds": 60}, [181]), ({}, [3601, 901])])
def test_a_lost_sleeper_never_reads_dormant(team, watcher, run, clock, terms, silences):
    run.sleep(team.backup.name, **terms)
    task = watcher.watch(run.id)
    for seconds in silences:
        clock(seconds)
        lost = watcher.get(task)
    assert (lost["status"], lost["_meta"][DORMANCY]["state"]) == ("working", "lost")
    assert "dormant" not in lost["statusMessage"]
    assert lost["_meta"][DORMANCY]["safetyContact"] == team.backup.name


def test_cancelling_ends_one_watch_and_not_the_run(watcher, run):
    task, other = watcher.watch(run.id), watcher.watch(run.id)
    for _ in range(2):
        assert watcher.ask("tasks/cancel", taskId=task["taskId"])["resultType"] == "complete"
    assert (watcher.get(task)["status"], watcher.get(other)["status"]) == ("cancelled", "working")
    assert run.status == "running"
    run.post("finish", outcome="completed")
    assert watcher.get(task)["status"] == "cancelled"


def test_a_watch_expires(team, run, clock):
    watcher = Watcher(team, team.agent)
    task = watcher.watch(run.id)
    clock(timedelta(milliseconds=task["ttlMs"]).total_seconds())
    assert watcher.get(task)["code"] == -32602


def test_a_watch_shows_only_what_its_caller_may_see_now(team, watcher, run):
    for caller in (team.outsider, team.subagent(), team.caller("agent", "bot", "--scope", "signal")):
        assert Watcher(team, caller).watch(run.id)["content"] == watcher.watch("no\0such")["content"]
    backup = Watcher(team, team.backup)
    task = backup.watch(run.id)
    assert watcher.ask("tasks/cancel", taskId=task["taskId"])["code"] == -32602
    assert backup.get(task)["status"] == "working"
    team.configure(backups=[])
    assert (
        backup.get(task)
        == backup.get({"taskId": "made-up"})
        == {"code": -32602, "message": "No such task. Call watch_run for a new one."}
    )


def test_a_caller_without_tasks_gets_a_plain_result(team, watcher, run):
    run.sleep(team.backup.name)
    result = watcher.watch(run.id, tasks=False)
    assert (result["resultType"], result["isError"]) == ("complete", False)
    assert json.loads(result["content"][1]["text"]) == result["structuredContent"]
    assert result["structuredContent"]["dormancy"] == result["_meta"][DORMANCY]
    assert result["structuredContent"]["state"] == "dormant"
    refused = watcher.ask("tasks/get", tasks=False, taskId=watcher.watch(run.id)["taskId"])
    assert (refused["code"], refused["data"]) == (-32021, {"requiredCapabilities": {"extensions": {TASKS: {}}}})


def test_an_earlier_client_shakes_hands_and_gets_a_plain_result(watcher, run):
    def ask(method, **params):
        body = {"jsonrpc": "2.0", "id": "a", "method": method, "params": params}
        return watcher.post(body, {"MCP-Protocol-Version": "2025-11-25"}, path="/mcp/")

    assert ask("initialize", protocolVersion="2025-11-25").json()["result"]["protocolVersion"] == "2025-11-25"
    assert watcher.post({"jsonrpc": "2.0", "method": "notifications/initialized"}).status_code == 202
    result = ask("tools/call", name="watch_run", arguments={"run_id": run.id}).json()["result"]
    assert (result["structuredContent"]["state"], "resultType" in result) == ("running", False)
    assert (ask("tasks/get").status_code, ask("tasks/get").json()["error"]["code"]) == (200, -32601)


def test_task_replies_fit_the_published_schema(team, watcher, run):
    run.sleep(team.backup.name)
    task, cancelled = watcher.watch(run.id), watcher.watch(run.id)
    replies = [
        ("CreateTaskResult", task),
        ("GetTaskResult", watcher.get(task)),
        ("UpdateTaskResult", watcher.ask("tasks/update", taskId=task["taskId"], inputResponses={})),
        ("CancelTaskResult", watcher.ask("tasks/cancel", taskId=cancelled["taskId"])),
        ("GetTaskResult", watcher.get(cancelled)),
    ]
    team.owner.control(run, "abort")
    mcp_tasks.require_valid([*replies, ("GetTaskResult", watcher.get(task))])


def test_bad_messages_get_their_json_rpc_errors(watcher):
    body, headers = mcp_tasks.request("tools/call", {"name": "watch_run", "arguments": {"run_id": "x"}})
    cases = [
        (watcher.post(None, headers, content="{"), 400, -32700),
        (watcher.post(None, headers), 400, -32700),
        (watcher.post([body], headers), 400, -32600),
        (watcher.post({**body, "id": True}, headers), 400, -32600),
        (watcher.post({**body, "params": []}, headers), 400, -32602),
        (watcher.post({**body, "params": {}}, headers), 400, -32602),
        (watcher.post(body, {**headers, "MCP-Protocol-Version": "2025-11-25"}), 400, -32020),
        (watcher.post(body, {**headers, "MCP-Protocol-Version": None}), 400, -32020),
        (watcher.post(body, {**headers, "Mcp-Method": "tools/list"}), 400, -32020),
        (watcher.post(body, {**headers, "Mcp-Name": None}), 400, -32020),
        (watcher.post(body, {**headers, "Mcp-Name": "=?base64?é?="}), 400, -32020),
        (watcher.post(*mcp_tasks.request("tools/list", {}, version="2099-01-01")), 400, -32022),
        (watcher.post(*mcp_tasks.request("prompts/list", {})), 404, -32601),
        (watcher.post(*mcp_tasks.request("tools/call", {"name": "other"})), 200, -32602),
        (watcher.post(*mcp_tasks.request("tasks/get", {})), 200, -32602),
    ]
    assert [(got.status_code, got.json()["error"]["code"]) for got, *_ in cases] == [case[1:] for case in cases]
    assert "result" in watcher.post(body, {**headers, "Mcp-Name": "=?base64?d2F0Y2hfcnVu?="}).json()
    assert watcher.ask("tools/call", name="watch_run", arguments={"run_id": 5})["isError"]


def test_it_needs_a_token_and_its_own_origin(live_team):
    watcher, (body, headers) = Watcher(live_team, live_team.agent), mcp_tasks.request("tools/list", {})
    changes = [{"Origin": live_team.portal.url}, {"Origin": "http://example.com"}, {"Origin": "null"}]
    statuses = [watcher.post(body, {**headers, **more}).status_code for more in [*changes, {"Authorization": None}]]
    assert statuses == [200, 403, 403, 401]
    assert (watcher.post(method="GET").status_code, watcher.post(body, path="/mcp/x").status_code) == (405, 404)
