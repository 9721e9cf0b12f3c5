from tests.support.team import REFUND


def test_a_key_opens_one_run_for_each_agent_and_parent(team):
    first = team.agent.post("/runs", 201, key="k", intent="Refund", plan=["a"], input={"n": 1})
    again = team.agent.post("/runs/", 200, key="k", intent="Something else")
    assert (again["id"], again["intent"], again["plan"], again["input"]) == (first["id"], "Refund", ["a"], {"n": 1})
    assert (first["owner"], first["status"], first["liveness"]) == (team.owner.name, "running", "ok")
    team.agent.post("/runs", 201, key="k", intent="A child", parent=first["id"])
    team.subagent().post("/runs", 201, key="k", intent="Another agent's")


def test_a_run_may_not_declare_more_than_its_agents_limits(team):
    team.configure(limits={"heartbeat": 60, "prohibited_interruption": 10})
    transfer = {"name": "t", "tools": ["a", "b"], "reason": "Money", "max_seconds": 11}
    team.agent.post("/runs", 422, key="k", intent="x", heartbeat_seconds=61)
    team.agent.post("/runs", 422, key="k", intent="x", prohibited_interruptions=[transfer])
    assert team.agent.post("/runs", 201, key="k", intent="x")["heartbeat_seconds"] == 60


def test_a_memo_keeps_its_first_value(team):
    run = team.agent.open()
    assert run.post("memos", key="plan", value=None)["value"] is None
    assert run.post("memos", key="plan", value="second") == {
        "key": "plan",
        "value": None,
        "seq": 2,
        "status": "running",
    }


def test_a_replayed_checkpoint_does_not_put_old_state_back(team):
    run = team.agent.open(plan=["a"])
    run.post(
        "checkpoint", key="1", context={"at": 1}, obligations=[{"what": "Reply", "due": "2027-01-04T10:00:00+01:00"}]
    )
    run.post("checkpoint", key="2", context={"at": 2}, next="Refund")
    replayed = run.post("checkpoint", key="1", context={"at": 1})
    assert (replayed["context"], replayed["plan"], replayed["next"]) == ({"at": 2}, ["a"], "Refund")
    assert replayed["obligations"] == [{"what": "Reply", "due": "2027-01-04T09:00:00Z", "delegate": None}]


def test_finishing_waits_for_steps_in_flight_and_withdraws_approvals(team):
    run = team.agent.open()
    granted, held = run.ask("email"), run.ask("refund", REFUND)
    assert run.post("finish", 409, outcome="completed")["code"] == "in_flight"
    run.report("email", granted)

    finished = run.post("finish", outcome="completed", result=[1])
    assert (finished["status"], finished["result"]) == ("completed", [1])
    assert run.post("finish", outcome="completed")["seq"] == finished["seq"]
    assert run.post("finish", 409, outcome="failed")["code"] == "run_ended"
    assert team.owner.get(f"/approvals/{held['approval']}")["status"] == "withdrawn"
    assert (run.ask("refund", REFUND)["verdict"], run.ask("email")["verdict"]) == ("ended", "done")


def test_lists_page_through_everything_once(team):
    run = team.agent.open()
    for number in range(5):
        team.agent.open()
        run.post("memos", key=str(number), value=number)

    def follow(path, field):
        page = team.agent.get(path, limit=2)
        found = [row[field] for row in page["results"]]
        while page["next"]:
            page = team.agent.get(page["next"].partition("/api/v1")[2])
            found += [row[field] for row in page["results"]]
        return found

    assert follow(f"/runs/{run.id}/memos", "value") == [0, 1, 2, 3, 4]
    assert follow(f"/runs/{run.id}/journal", "seq") == [1, 2, 3, 4, 5, 6]
    assert len(set(follow("/runs", "id"))) == 6


class TestChildren:
    def test_permissions_narrow_down_the_tree(self, team):
        helper = team.subagent(tools=["search", "email.*", "deploy"])
        child = team.agent.open(tools=["search", "email.send", "refund"]).child(helper, tools=["email.*", "deploy"])
        verdicts = {tool: child.ask(tool)["verdict"] for tool in ("email.send", "email.bulk", "search", "deploy")}
        assert verdicts == {"email.send": "go", "email.bulk": "denied", "search": "denied", "deploy": "denied"}

    def test_the_policy_of_each_agent_above_applies_with_its_own_default(self, team):
        helper = team.subagent(policy={"default": "deny", "rules": [{"name": "any", "then": "allow"}]})
        team.set_rules(default="ask")
        assert team.agent.open().child(helper).ask("search")["matches"][0]["agent"] == team.agent.name

    def test_only_a_delegate_may_open_a_child_and_only_while_it_is_one(self, team):
        helper, parent = team.subagent(requires_parent=True), team.agent.open()
        helper.post("/runs", 403, key="k", intent="Alone")
        child = parent.child(helper)
        team.configure(delegates_to=[])
        helper.post("/runs", 404, key="k", intent="x", parent=parent.id)
        assert "no longer delegates" in child.ask("search")["reason"]

    def test_open_children_block_completion_and_are_aborted_by_failure(self, team):
        parent = team.agent.open()
        grandchild = parent.child().child()
        assert parent.post("finish", 409, outcome="completed")["code"] == "open_children"
        parent.post("finish", outcome="failed")
        assert grandchild.status == "aborted"
        team.agent.post("/runs", 409, key="late", intent="x", parent=parent.id)

    def test_a_tree_is_at_most_16_deep(self, team):
        run = team.agent.open()
        for _ in range(15):
            run = run.child()
        team.agent.post("/runs", 422, key="k", intent="x", parent=run.id)


def test_a_conversation_is_completed_when_idle_and_is_never_lost(team, clock):
    run = team.agent.open(idle_seconds=3600, heartbeat_seconds=1)
    held = run.ask("refund", REFUND)
    clock(7200)
    assert run.status == "waiting"
    team.owner.decide(held, "deny")
    clock(3500)
    assert (run.status, run.read()["liveness"]) == ("running", "ok")
    team.owner.control(run, "pause", grace_seconds=0)
    clock(7200)
    assert run.status == "paused"
    team.owner.control(run, "resume")
    clock(3600)
    assert (run.status, run.journal()[-1]["actor"]["kind"]) == ("completed", "system")


def test_an_agent_that_comes_to_require_a_parent_acts_only_under_one(team, ledger):
    helper = team.subagent()
    alone, child = helper.open(), team.agent.open().child(helper)
    below_itself = alone.child()
    team.configure("helper", requires_parent=True)
    assert [run.act(ledger, "search")["verdict"] for run in (alone, below_itself, child)] == ["denied", "denied", "go"]
