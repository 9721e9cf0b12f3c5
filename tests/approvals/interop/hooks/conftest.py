from types import SimpleNamespace

import pytest

from tests.support.api import Run, fresh

DEPLOYS = {"name": "deploy", "tool": "Bash", "when": "args.command.contains('deploy')", "then": "ask"}


class Claude:
    """Sends the events that Claude Code sends, in one conversation."""

    def __init__(self, team, agent=None):
        self.team = team
        self.agent = agent or team.agent
        self.session = fresh()
        self.options = {"wait": 0}
        self.headers = {}

    def post(self, event, path="/api/v1/claude/hooks", content=None, **members):
        body = {"hook_event_name": event, "session_id": self.session, "cwd": "/project", "novelty": {}, **members}
        headers = {"Authorization": f"Bearer {self.agent.token}", **self.headers}
        json = None if content else body
        return self.team.portal.send("POST", path, json=json, content=content, params=self.options, headers=headers)

    def send(self, event, **members):
        response = self.post(event, **members)
        assert response.status_code == 200, response.text
        return response.json()

    def call(self, command=None, *, id=None, tool="Bash", args=None, **members):
        sent = {"tool_use_id": id or f"toolu_{fresh()}", "tool_name": tool, "tool_input": args or {"command": command}}
        answer = self.send("PreToolUse", **sent, **members)
        output = answer.get("hookSpecificOutput", {})
        return SimpleNamespace(
            id=sent["tool_use_id"],
            sent={**sent, "tool_input": output.get("updatedInput", sent["tool_input"])},
            answer=answer,
            decision=output.get("permissionDecision"),
            told=output.get("permissionDecisionReason") or output.get("additionalContext"),
        )

    def held(self, command="./deploy", **members):
        """A call that is held, and whose turn then ends."""
        call = self.call(command, **members)
        assert call.decision == "deny"
        assert "Held, not run" in call.told
        self.end_batch(call, f"PreToolUse:Bash hook error: {call.told}")
        return call

    def finish(self, call, response="ok"):
        assert call.decision is None, call.told
        return self.send("PostToolUse", **call.sent, tool_response=response)

    def end_batch(self, call, shown="ok", **members):
        return _context(self.send("PostToolBatch", tool_calls=[{**call.sent, "tool_response": shown}], **members))

    def prompt(self, text="Go on"):
        return _context(self.send("UserPromptSubmit", prompt=text))

    @property
    def runs(self):
        found = self.agent.get("/runs")["results"]
        return [Run(self.agent, run["id"]) for run in found if self.session in run["key"]]

    @property
    def run(self):
        return self.runs[0]

    def step(self, call):
        return self.run.steps()[call.id]

    def pending(self):
        found = self.agent.get("/approvals", run=self.run.id, status="pending")["results"]
        return [approval["token"] for approval in reversed(found)]

    def decide(self, decision, **more):
        return self.team.owner.decide(self.pending()[0], decision, **more)


def _context(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext")


@pytest.fixture
def claude(team):
    team.set_rules(DEPLOYS)
    return Claude(team)


@pytest.fixture
def live_claude(live_team):
    live_team.set_rules(DEPLOYS)
    return Claude(live_team)
