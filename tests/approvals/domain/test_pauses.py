from approvals.models.replay import replay
from tests.approvals.domain.kit import kinds, stop
from tests.support.team import REFUND


class TestPause:
    def test_it_is_honoured_at_a_pause_point_and_then_everywhere(self, team, ledger):
        run = team.agent.open(pause_points=["email.*"])
        team.owner.control(run, "pause", grace_seconds=30)
        assert (run.act(ledger, "search")["verdict"], run.status) == ("go", "pausing")
        assert (run.act(ledger, "email.send")["verdict"], run.status) == ("paused", "paused")
        assert run.act(ledger, "search", key="again")["verdict"] == "paused"
        assert run.act(ledger, "search")["verdict"] == "done"

    def test_a_run_cannot_dodge_it_and_a_second_pause_does_not_lengthen_the_grace(self, team, clock):
        run = team.agent.open(pause_points=["never called"])
        team.owner.control(run, "pause", grace_seconds=30)
        clock(20)
        team.backup.control(run, "pause", grace_seconds=300)
        clock(11)
        assert run.ask("search")["verdict"] == "paused"

    def test_a_silent_run_is_pausing_until_it_is_lost(self, team, run, clock):
        team.owner.control(run, "pause")
        clock(899)
        assert (run.status, run.read()["unacknowledged"]) == ("pausing", [run.id])
        clock(2)
        assert (run.status, kinds(run)) == ("paused", ["lost"])

    def test_a_paused_run_is_not_lost_and_cannot_finish(self, team, run, clock):
        stop(team, run)
        clock(10_000)
        assert (run.status, run.read()["liveness"]) == ("paused", "ok")
        assert run.post("finish", 409, outcome="completed")["code"] == "paused"

    def test_an_aborted_child_with_a_step_in_flight_keeps_its_parent_pausing(self, team, run):
        child = run.child()
        granted = child.ask("deploy")
        team.owner.control(child, "abort")
        stop(team, run)
        assert (run.status, run.read()["unacknowledged"]) == ("pausing", [child.id])
        child.report("deploy", granted)
        assert run.status == "paused"

    def test_the_owner_is_told_when_an_agent_pauses(self, team, run):
        team.agent.control(run, "pause")
        assert kinds(run) == ["paused_by_agent"]
        team.owner.control(run, "resume")
        assert kinds(run) == []

    def test_intent_context_progress_and_effects_survive_a_freeze(self, team, ledger):
        run = team.agent.open(intent="Refund", plan=["email", "close"], tools=["email", "close"])
        run.act(ledger, "email")
        run.post("checkpoint", key="emailed", context={"tone": "warm"})
        stop(team, run)
        frozen_at = run.read()["seq"]
        team.owner.control(run, "edit", context={"tone": "cold"})
        team.owner.control(run, "abort")

        then = replay(f"run:{run.id}", until=frozen_at)
        frozen = then.run(run.id)
        assert (frozen.status, frozen.declared.intent, frozen.context) == ("paused", "Refund", {"tone": "warm"})
        assert (frozen.plan, frozen.declared.tools) == (["email", "close"], ("email", "close"))
        assert [(step.key, step.result) for step in then.steps_of_tree(frozen, state="done")] == [("email", {"id": 1})]

    def test_who_when_and_why_are_journalled(self, team, run):
        team.owner.control(run, "pause", reason="Odd amounts")
        team.backup.control(run, "resume", reason="They were fine")
        said = [(e["type"], e["actor"]["name"], e["data"]["reason"], e["time"][-1]) for e in run.journal()[1:]]
        assert said == [
            ("pause.requested", team.owner.name, "Odd amounts", "Z"),
            ("run.resumed", team.backup.name, "They were fine", "Z"),
        ]


class TestResume:
    def test_it_is_refused_if_a_pause_is_newer_than_what_the_person_saw(self, team, run):
        seen = team.owner.control(run, "pause")["seq"]
        team.backup.control(run, "pause", reason="Fraud")
        assert team.owner.control(run, "resume", 409, seq=seen)["code"] == "stale"

    def test_sent_again_it_does_not_lift_the_next_pause(self, team, run):
        seen = team.owner.control(run, "pause")["seq"]
        team.owner.control(run, "resume", seq=seen)
        team.owner.control(run, "resume", seq=seen)
        team.owner.control(run, "pause")
        team.owner.control(run, "resume", 409, seq=seen)

    def test_a_childs_own_pause_outlasts_its_parents(self, team, run):
        child = run.child()
        team.owner.control(child, "pause")
        team.owner.control(run, "pause")
        assert team.owner.control(child, "resume", 409)["code"] == "paused_above"
        team.owner.control(run, "resume")
        assert (run.ask("email")["verdict"], child.ask("email")["verdict"]) == ("go", "paused")

    def test_declared_credentials_are_checked_after_every_hold(self, team):
        run = team.agent.open(credentials=["payments", "mail"])
        team.owner.decide(run.ask("refund", REFUND), "approve")
        due = run.ask("refund", REFUND)
        assert (due["verdict"], due["credentials"]) == ("recheck", ["payments", "mail"])
        run.post("recheck", 422, seq=due["seq"], credentials={"payments": True})

        failed = run.post("recheck", seq=due["seq"], credentials={"payments": False, "mail": True})
        assert (failed["status"], kinds(run)) == ("paused", ["credentials_failed"])
        team.owner.control(run, "resume")
        both = {"payments": True, "mail": True}
        run.post("recheck", 409, seq=due["seq"], credentials=both)
        run.post("recheck", seq=run.ask("refund", REFUND)["seq"], credentials=both)
        assert run.ask("refund", REFUND)["verdict"] == "go"


class TestPausingManyRuns:
    def test_an_agents_pause_reaches_its_subagents_and_its_future_runs(self, team, run):
        helper = team.subagent()
        child, unrelated, granted = run.child(helper), helper.open(), run.ask("deploy")
        path = f"/agents/{team.agent.name}"
        paused = team.owner.post(f"{path}/pause", reason="Incident")
        future = team.agent.open()

        assert [r.ask("email")["verdict"] for r in (run, child, future, unrelated)] == ["paused"] * 3 + ["go"]
        assert run.report("deploy", granted)["status"] == "paused"
        team.owner.control(run, "resume", 409)
        team.configure(tools=["email"])
        team.owner.post(f"{path}/resume", 409, reason="Over", seq=paused["seq"] - 1)
        team.owner.post(f"{path}/resume", reason="Over", seq=paused["seq"])
        assert {r.ask("email")["verdict"] for r in (run, child, future)} == {"go"}

    def test_resuming_everything_leaves_other_pauses_standing(self, team, run):
        other = team.agent.open()
        team.owner.control(other, "pause")
        paused = team.admin.post("/pause", reason="Incident")
        newcomer = team.subagent().open()
        assert (run.ask("email")["verdict"], newcomer.status) == ("paused", "paused")

        team.admin.post("/resume", reason="Over", seq=paused["seq"])
        assert [r.ask("email")["verdict"] for r in (run, newcomer, other)] == ["go", "go", "paused"]
