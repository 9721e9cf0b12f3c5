import pytest

from tests.support.team import REFUND


class TestLiveness:
    def test_three_silent_intervals_lose_a_run_and_any_write_finds_it(self, team, clock):
        run = team.agent.open(heartbeat_seconds=10)
        clock(25)
        run.post("heartbeat")
        clock(25)
        assert team.owner.get("/runs", liveness="lost")["results"] == []
        clock(6)
        assert [lost["id"] for lost in team.owner.get("/runs", liveness="lost")["results"]] == [run.id]
        assert [told["kind"] for told in run.escalations()] == ["lost"]

        run.post("memos", key="k", value=1)
        assert (run.read()["liveness"], run.escalations()) == ("ok", [])

    def test_waiting_is_not_silence_and_the_count_starts_when_it_ends(self, team, clock):
        run = team.agent.open(heartbeat_seconds=10)
        held = run.ask("refund", REFUND)
        clock(600)
        team.owner.decide(held, "approve")
        clock(25)
        assert run.read()["liveness"] == "ok"
        clock(6)
        assert run.read()["liveness"] == "lost"

    def test_the_owner_is_told_when_no_worker_takes_a_run(self, team, clock):
        run = team.agent.open(heartbeat_seconds=10)
        run.release()
        clock(31)
        assert ([told["kind"] for told in run.escalations()], run.read()["liveness"]) == (["unclaimed"], "ok")
        team.agent.claim()
        assert run.escalations() == []


class TestReleaseAndClaim:
    @pytest.fixture
    def run(self, team):
        return team.agent.open(task="support")

    def test_a_run_that_waits_for_nothing_is_offered_at_once_to_workers_of_its_task(self, team, run):
        run.release()
        assert team.agent.claim(tasks=["billing"]) is None
        assert team.subagent().claim(tasks=["support"]) is None
        assert team.agent.claim(tasks=["support"])["worker"] == "w1"
        assert team.agent.claim(tasks=["support"]) is None

    def test_a_decision_that_beats_the_release_is_not_missed(self, team, run):
        first = run.ask("refund", REFUND, key="first")
        team.owner.decide(first, "deny")
        second = run.ask("refund", {**REFUND, "order": "ORD-2"}, key="second")
        run.release(second["seq"])
        assert team.agent.claim()["id"] == run.id

        run.release(run.ask("refund", REFUND, key="first")["seq"])
        assert team.agent.claim() is None

    def test_a_release_sent_again_does_not_take_the_run_from_its_new_worker(self, team, run):
        seq = run.read()["seq"]
        run.release(seq)
        team.agent.claim()
        run.release(seq)
        assert team.agent.claim("w2") is None

    def test_a_worker_that_dies_holding_one_of_two_decisions_is_replaced(self, team, run, clock):
        first = run.ask("refund", REFUND, key="first")
        run.release(run.ask("refund", REFUND, key="second")["seq"])
        team.owner.decide(first, "approve")
        team.agent.claim()
        clock(901)
        assert team.agent.claim("w2")["id"] == run.id

    def test_a_paused_run_is_offered_only_once_resumed(self, team, run):
        run.release()
        assert team.owner.control(run, "pause")["status"] == "paused"
        assert team.agent.claim() is None
        team.owner.control(run, "resume")
        assert team.agent.claim()["id"] == run.id

    def test_a_parent_is_offered_when_a_child_ends(self, team, run):
        child = run.child(task="research")
        run.release()
        assert team.agent.claim() is None
        child.post("finish", outcome="completed")
        assert team.agent.claim()["id"] == run.id

    def test_a_child_without_a_task_is_reached_through_its_parent(self, team, run):
        child = run.child()
        grandchild = child.child()
        held = grandchild.ask("refund", REFUND)
        for member in (grandchild, child, run):
            member.release()
        assert team.agent.claim(tasks=["support"]) is None
        team.owner.decide(held, "approve")
        assert team.agent.claim(tasks=["support"])["id"] == run.id
