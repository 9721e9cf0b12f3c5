"""Every page reads a bounded amount, however large the rows that it lists."""

import tracemalloc

import pytest

from approvals.commands import write
from approvals.selectors import sizes
from tests.approvals.admin.visitor import Visitor

pytestmark = [pytest.mark.slow, pytest.mark.one_database]
LARGE, ROWS = "x" * 500_000, 24


def test_no_page_holds_all_the_rows_that_it_lists(team, monkeypatch):
    monkeypatch.setattr(write, "_save", write._save.__wrapped__)  # the fold check would read them all at each write
    monkeypatch.setattr(sizes, "PAGE_BYTES", len(LARGE))
    team.configure(notify=[{"email": "desk@example.com", "arguments": True}], dormancy={"max_count": 99})
    team.set_person("owner", roles=["administrator", "approver"])
    team.set_rules({"name": "held", "tool": "pay", "then": "ask"})
    grant, root = team.grant(tool="pay", when="true", max_uses=ROWS), team.agent.open()
    for n in range(ROWS):
        root.report(
            key := f"s{n}",
            root.ask("email", {"body": LARGE}, key=key),
            result=LARGE,
            undo={"tool": "u", "args": {"a": LARGE}},
        )
        team.owner.decide(
            root.ask("ship", {"n": n, "body": LARGE}, key=f"t{n}", ask=True), "steer", args={"body": LARGE}
        )
        root.ask("ship", {"n": n, "body": LARGE}, key=f"h{n}", ask=True)
        root.post("memos", key=f"m{n}", value=LARGE)
        root.post("checkpoint", key=f"c{n}", next=LARGE)
        root.sleep(team.owner.name, key=f"z{n}", notes=LARGE, signal="go")
        root.post("signals", key=f"g{n}", name="go", data=LARGE)
        (child := root.child(input=LARGE)).act([], "pay")
        child.post("finish", outcome="completed", result=LARGE)
    frozen = team.owner.control(root, "pause")["seq"]
    run, owner, peaks = f"runs/{root.id}", Visitor(team.owner.name), {}
    lists = ["", "inbox/", "approvals/", "runs/", "audit/", "notifications/deliveries/", f"grants/{grant['id']}/"]
    for path in [*lists, f"{run}/", f"{run}/freezes/{frozen}/", f"{run}/undo/", f"{run}/erase/", f"{run}/abort/"]:
        tracemalloc.start()
        assert owner.client.get(f"/admin/{path}").status_code == 200, path
        peaks[path] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert {path: peak for path, peak in peaks.items() if peak > len(LARGE) * ROWS} == {}
