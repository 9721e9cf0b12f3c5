import pytest

from approvals.models.replay import replay
from tests.support.team import LARGE_REFUND, REFUND

TRANSFER = {"name": "transfer", "tools": ["debit", "fee", "credit"], "reason": "Money in flight", "max_seconds": 60}


@pytest.fixture
def run(team):
    return team.agent.open()


def stop(team, run):
    team.owner.control(run, "pause")
    run.post("heartbeat")


def kinds(run):
    return [told["kind"] for told in run.escalations()]


class TestPause:
    def test_it_is_honoured_at_a_pause_point_and_then_everywhere(self, team, ledger):
        run = team.agent.open(pause_points=["email.*"])
        team.owner.control(run, "pause")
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
        assert [(step.key, step.result) for step in then.done_steps(frozen)] == [("email", {"id": 1})]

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


class TestEdit:
    def test_only_a_held_run_can_be_edited(self, team, run):
        assert team.owner.control(run, "edit", 409, instruction="Slow down")["code"] == "not_held"

    def test_the_agent_confirms_before_it_acts_or_checkpoints(self, team, run):
        stop(team, run)
        for _ in range(2):
            edited = team.owner.control(run, "edit", plan=["apologise"], instruction="No refunds")
        assert (edited["plan"], edited["instructions"]) == (["apologise"], ["No refunds"])
        team.owner.control(run, "resume")

        due = run.ask("email")
        assert (due["verdict"], [edit["instruction"] for edit in due["edits"]]) == ("recheck", ["No refunds"])
        assert run.post("checkpoint", 409, key="k", plan=["refund"])["code"] == "edit_unconfirmed"
        team.owner.control(run, "edit", context={"tone": "warm"})
        run.post("recheck", 409, seq=due["seq"])
        run.post("recheck", seq=run.ask("email")["seq"])
        assert run.ask("email")["verdict"] == "go"

    def test_unused_approvals_are_asked_again_even_if_policy_has_loosened(self, team, run):
        approved, pending = run.ask("refund", REFUND, key="a"), run.ask("refund", REFUND, key="b")
        team.owner.decide(approved, "approve")
        run.post("recheck", seq=team.owner.control(run, "edit", instruction="Think again")["seq"])
        team.set_rules()
        again = {run.ask("refund", REFUND, key=key)["approval"] for key in "ab"}
        assert again.isdisjoint({approved["approval"], pending["approval"]})

    def test_sent_again_after_the_agent_confirmed_it_changes_nothing(self, team, run):
        run.ask("refund", REFUND)
        run.post("recheck", seq=team.owner.control(run, "edit", instruction="Ten more")["seq"])
        held = run.ask("refund", REFUND)
        assert team.owner.control(run, "edit", instruction="Ten more")["instructions"] == ["Ten more"]
        assert run.ask("refund", REFUND) == held

    def test_a_decided_step_that_an_edit_drops_does_not_keep_workers_busy(self, team, run):
        team.owner.decide(run.ask("refund", REFUND, key="dropped"), "approve")
        stop(team, run)
        team.owner.control(run, "edit", instruction="Skip that one")
        run.post("recheck", seq=team.owner.control(run, "resume")["seq"])
        run.release(run.ask("refund", REFUND, key="other")["seq"])
        assert team.agent.claim() is None

    def test_an_edit_of_a_plan_that_has_since_changed_is_refused(self, team, run):
        stop(team, run)
        seen = run.read()["seq"]
        team.backup.control(run, "edit", plan=["theirs"])
        assert team.owner.control(run, "edit", 409, plan=["mine"], seq=seen)["code"] == "stale"


class TestProhibitedInterruption:
    @pytest.fixture
    def run(self, team, ledger):
        run = team.agent.open(prohibited_interruptions=[TRANSFER], credentials=["bank"])
        run.act(ledger, "debit")
        return run

    def test_after_an_abort_the_rest_goes_once_in_order(self, team, run, ledger):
        assert team.owner.control(run, "abort")["unacknowledged"] == [run.id]
        verdicts = [
            run.act(ledger, tool, key=str(n))["verdict"] for n, tool in enumerate(["credit", "fee", "fee", "credit"])
        ]
        assert (verdicts, run.read()["unacknowledged"]) == (["ended", "go", "ended", "go"], [])

    def test_its_approvals_survive_an_abort_and_policy_still_applies(self, team, run, ledger):
        team.set_rules({**LARGE_REFUND, "tool": "fee"}, {"name": "no", "tool": "credit", "then": "deny"})
        held = run.act(ledger, "fee", REFUND)
        team.owner.control(run, "abort")
        team.owner.decide(held, "approve")
        assert [run.act(ledger, tool, REFUND)["verdict"] for tool in ("fee", "credit")] == ["go", "denied"]

    def test_two_under_way_both_finish(self, team, run, ledger):
        run.act(ledger, "debit", key="debit 2")
        stop(team, run)
        verdicts = [
            run.act(ledger, tool, key=f"{tool} {n}")["verdict"] for tool in ("fee", "credit") for n in (1, 2, 3)
        ]
        assert (verdicts, run.status) == (["go", "go", "paused"] * 2, "paused")

    def test_a_step_that_did_not_run_may_still_go(self, team, run):
        stop(team, run)
        run.report("fee", run.ask("fee"), "not_run")
        assert run.ask("fee")["verdict"] == "go"

    @pytest.mark.parametrize("how", ["failed", "denied", "timed_out", "forced"])
    def test_closing_incomplete_escalates(self, team, run, clock, how):
        stop(team, run)
        if how == "failed":
            run.report("fee", run.ask("fee"), "failed")
        elif how == "denied":
            team.owner.decide(run.ask("fee", ask=True), "deny")
        elif how == "timed_out":
            clock(61)
        else:
            team.owner.control(run, "pause", force=True)
        assert (run.status, kinds(run)) == ("paused", ["interrupted"])
        assert run.ask("fee", key="late")["verdict"] == "paused"

    def test_one_grant_cannot_open_several(self, team):
        twins = [TRANSFER, {**TRANSFER, "name": "twin"}]
        team.agent.post("/runs", 422, key="k", intent="x", prohibited_interruptions=twins)

    def test_it_never_opens_once_a_pause_is_requested(self, team):
        run = team.agent.open(prohibited_interruptions=[TRANSFER], pause_points=["email"])
        lost_answer = run.ask("debit", attempt="a1")
        team.owner.control(run, "pause")
        assert run.ask("debit", attempt="a1")["verdict"] == "paused"
        run.report("debit", lost_answer, "not_run")
        assert (run.status, kinds(run), run.ask("fee")["verdict"]) == ("paused", [], "paused")


class TestOwnership:
    def test_reassigning_moves_control_the_vote_and_open_escalations(self, team, run):
        team.owner.decide(run.ask("refund", REFUND), "approve")
        run.report("deploy", run.ask("deploy"), "unknown")
        team.owner.control(run, "reassign", 422, owner=team.name("auditor"))
        team.owner.control(run, "reassign", owner=team.outsider.name)

        team.owner.get(f"/runs/{run.id}", 404)
        assert team.outsider.name in run.escalations()[0]["recipients"]
        team.outsider.decide(run.ask("refund", REFUND), "approve")

    @pytest.mark.parametrize("verb", ["reassign", "takeover"])
    def test_an_administrator_gains_no_vote_by_making_themselves_owner(self, team, run, verb):
        held = run.ask("refund", REFUND)
        to_self = {"owner": team.admin.name} if verb == "reassign" else {}
        assert team.admin.control(run, verb, **to_self)["owner"] == team.admin.name
        team.admin.decide(held, "approve", 403)

    def test_after_a_takeover_only_that_person_resumes_until_an_administrator_reassigns(self, team):
        team.configure(backups=[team.name("backup"), team.name("outsider")])
        run = team.agent.open(pause_points=["email"])
        team.backup.control(run, "takeover")
        assert run.ask("search")["verdict"] == "paused"

        team.outsider.control(run, "resume", 403)
        team.outsider.control(run, "takeover", 409)
        team.outsider.control(run, "reassign", 403, owner=team.outsider.name)
        team.admin.control(run, "reassign", owner=team.owner.name)
        assert team.outsider.control(run, "resume")["status"] == "running"


class TestUndo:
    @pytest.fixture
    def run(self, team, ledger):
        run = team.agent.open()
        for tool in ("first", "second"):
            run.act(ledger, tool, undo={"tool": f"un-{tool}"})
        return run

    def undo(self, run, tool, **more):
        return run.ask(f"un-{tool}", key=f"undo:{tool}", **more)

    def test_it_needs_a_held_run_and_its_keys_are_reserved(self, team, run):
        team.owner.control(run, "undo", 409)
        self.undo(run, "second", expect=422)

    def test_it_ignores_earlier_pauses_but_not_later_ones(self, team, run):
        stop(team, run)
        team.owner.control(run, "undo")
        run.report("undo:second", self.undo(run, "second"))
        assert run.ask("third")["verdict"] == "paused"
        team.owner.control(run, "pause")
        assert self.undo(run, "first")["verdict"] == "paused"

    def test_policy_applies_to_it_after_the_run_has_ended(self, team, run):
        run.post("finish", outcome="completed")
        team.set_rules(default="ask")
        team.owner.control(run, "undo")
        team.owner.decide(self.undo(run, "second"), "approve")
        assert self.undo(run, "second")["verdict"] == "go"

    def test_one_that_fails_stays_on_the_owners_list_until_a_retry_works(self, team, run):
        team.owner.control(run, "abort")
        team.owner.control(run, "undo")
        run.report("undo:second", self.undo(run, "second"), "failed")
        run.report("undo:first", self.undo(run, "first"))
        assert [told["subject"] for told in run.escalations()] == ["second"]

        assert team.owner.control(run, "undo")["undo_queue"] == []
        team.owner.control(run, "undo", retry=True)
        run.report("undo:second", self.undo(run, "second"))
        assert run.escalations() == []

    def test_sent_again_it_does_not_overrule_a_later_pause_and_nor_does_an_abort(self, team, run):
        stop(team, run)
        seen = run.read()["seq"]
        team.owner.control(run, "undo", seq=seen)
        team.admin.post("/pause", reason="Incident")
        team.owner.control(run, "undo")
        team.owner.control(run, "undo", seq=seen)
        team.agent.control(run, "abort")
        assert self.undo(run, "second")["verdict"] == "paused"
        team.owner.control(run, "undo", seq=run.read()["seq"])
        assert self.undo(run, "second")["verdict"] == "go"

    def test_after_a_takeover_only_that_person_may_ask_for_it(self, team, run):
        team.owner.control(run, "takeover")
        team.backup.control(run, "undo", 403)

    def test_an_effect_reported_late_goes_on_the_owners_list_and_keeps_its_place_in_the_order(self, team, ledger):
        run = team.agent.open()
        doubtful = run.ask("first")
        run.report("first", doubtful, "unknown")
        run.act(ledger, "second", undo={"tool": "un-second"})
        seen = team.owner.control(run, "abort")["seq"]
        team.owner.control(run, "undo")
        run.report("first", doubtful, undo={"tool": "un-first"})

        assert kinds(run) == ["not_undone"]
        team.owner.control(run, "undo", 409, seq=seen)
        assert (team.owner.control(run, "undo")["undo_queue"], kinds(run)) == (["undo:second", "undo:first"], [])

    def test_a_pause_waits_for_an_undo_in_flight_below_it(self, team, ledger):
        root = team.agent.open()
        child = root.child()
        child.act(ledger, "first", undo={"tool": "un-first"})
        stop(team, root)
        child.post("heartbeat")
        team.owner.control(child, "undo")
        granted = self.undo(child, "first")

        assert team.backup.control(root, "pause")["unacknowledged"] == [child.id]
        assert root.status == "pausing"
        child.report("undo:first", granted)
        assert root.status == "paused"

    def test_pausing_an_ended_root_reaches_an_undo_below_it(self, team, ledger):
        root = team.agent.open()
        child = root.child()
        child.act(ledger, "first", undo={"tool": "un-first"})
        team.owner.control(root, "abort")
        team.owner.control(child, "undo")
        team.owner.control(root, "pause")
        assert self.undo(child, "first")["verdict"] == "paused"
        team.owner.control(child, "resume")
        assert self.undo(child, "first")["verdict"] == "go"

    def test_a_run_with_nothing_left_to_do_keeps_no_pause(self, team, run):
        team.owner.control(run, "abort")
        team.owner.control(run, "undo")
        run.report("undo:second", self.undo(run, "second"))
        granted = self.undo(run, "first")
        team.admin.post("/pause", reason="Incident")
        run.report("undo:first", granted, "failed")
        assert run.read()["pauses"] == []

    def test_failing_again_is_told_again(self, team, run):
        team.owner.control(run, "abort")
        for _ in range(2):
            team.owner.control(run, "undo", retry=True)
            run.report("undo:second", self.undo(run, "second"), "failed")
            [told] = run.escalations()
            team.owner.post(f"/escalations/{told['id']}/acknowledge", reason="Seen")

    def test_a_worker_that_dies_during_it_is_replaced(self, team, run, clock):
        team.owner.control(run, "abort")
        team.owner.control(run, "undo")
        team.agent.claim()
        clock(901)
        assert team.agent.claim("w2")["undo_queue"] == ["undo:second", "undo:first"]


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
