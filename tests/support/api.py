"""Callers of the REST API, the same for the in-process client and for a real server."""

import uuid


class Caller:
    """`get` and `post` return the JSON, and fail the test unless the status is `expect` (default: any 2xx)."""

    def __init__(self, send, name, token):
        self._send = send
        self.name = name
        self.token = token

    def request(self, method, path, body=None, *, content=None, params=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return self._send(method, f"/api/v1{path}", json=body, content=content, params=params, headers=headers)

    def get(self, path, expect=None, **params):
        return _checked(self.request("GET", path, params=params), expect)

    def post(self, path, expect=None, **body):
        return _checked(self.request("POST", path, body), expect)

    def open(self, key=None, intent="Refund ORD-3300", **declared):
        return Run(self, self.post("/runs", key=key or fresh(), intent=intent, **declared)["id"])

    def decide(self, approval, decision, expect=None, reason="Checked the order", **more):
        """`approval` is a token, or the verdict that carries one."""
        token = approval if isinstance(approval, str) else approval["approval"]
        return self.post(f"/approvals/{token}/decision", expect, decision=decision, reason=reason, **more)

    def control(self, run, verb, expect=None, reason="Looking into it", **more):
        if verb == "resume":
            more.setdefault("seq", run.read()["seq"])
        return self.post(f"/runs/{run.id}/{verb}", expect, reason=reason, **more)

    def claim(self, worker="w1", **more):
        return self.post("/runs/claim", worker=worker, **more)


class Run:
    def __init__(self, agent, run_id):
        self.agent = agent
        self.id = run_id

    def post(self, route, expect=None, **body):
        return self.agent.post(f"/runs/{self.id}/{route}", expect, **body)

    def read(self, **params):
        return self.agent.get(f"/runs/{self.id}", **params)

    @property
    def status(self):
        return self.read()["status"]

    def steps(self):
        return {step["key"]: step for step in self.agent.get(f"/runs/{self.id}/steps")["results"]}

    def journal(self):
        return self.agent.get(f"/runs/{self.id}/journal")["results"]

    def types(self):
        return [entry["type"] for entry in self.journal()]

    def escalations(self, status="open"):
        return self.agent.get("/escalations", run=self.id, status=status)["results"]

    def child(self, agent=None, **declared):
        return (agent or self.agent).open(parent=self.id, **declared)

    def ask(self, tool, args=None, *, key=None, attempt=None, expect=None, **more):
        body = {"key": key or tool, "attempt": attempt or fresh(), "tool": tool, "args": args or {}}
        return self.post("steps", expect, **body, **more)

    def report(self, key, verdict, outcome="done", expect=None, **more):
        return self.post("results", expect, key=key, attempt=verdict["attempt"], outcome=outcome, **more)

    def act(self, ledger, tool, args=None, *, key=None, undo=None, **more):
        """What a correct agent does: ask, and on `go` have the effect and report it. Returns the verdict."""
        verdict = self.ask(tool, args, key=key, **more)
        if verdict["verdict"] == "go":
            ledger.append((tool, verdict["args"]))
            self.report(key or tool, verdict, result={"id": len(ledger)}, undo=undo)
        return verdict

    def sleep(self, safety_contact, key="night", expect=None, **more):
        terms = {"type": "consequential", "reason": "Waiting for the supplier", "resume_condition": "They reply"}
        return self.post(
            "sleep", expect, key=key, safety_contact=safety_contact, **{"max_seconds": 3600, **terms, **more}
        )

    def release(self, seq=None):
        return self.post("release", seq=self.read()["seq"] if seq is None else seq)


def fresh():
    return uuid.uuid4().hex[:12]


def _checked(response, expect):
    assert response.status_code == expect if expect else response.status_code in range(200, 300), (
        f"{response.status_code} {response.text[:2000]}"
    )
    return response.json() if response.content else None
