import pytest

from tests.support.team import LARGE_REFUND, REFUND


def test_a_lost_go_is_given_again_to_the_same_attempt_only(run):
    first = run.ask("email", attempt="a1")
    assert run.ask("email", attempt="a1") == first
    assert run.ask("email", attempt="a2")["verdict"] == "busy"
    assert run.read()["in_flight"] == ["email"]


def test_an_attempt_that_has_reported_never_goes_again(run):
    first = run.ask("email", attempt="a1")
    run.report("email", first, "not_run")
    assert run.ask("email", attempt="a1")["verdict"] == "busy"
    second = run.ask("email", attempt="a2")
    assert (second["verdict"], second["idempotency_key"]) == ("go", first["idempotency_key"])


def test_idempotency_keys_differ_between_steps_and_runs(team, run):
    verdicts = [run.ask("email"), run.ask("email", key="other"), team.agent.open().ask("email")]
    assert len({verdict["idempotency_key"] for verdict in verdicts}) == 3


def test_a_step_in_flight_is_not_denied_when_policy_tightens(team, run):
    granted = run.ask("email", attempt="a1")
    team.set_rules(default="deny")
    assert run.ask("email", attempt="a1")["verdict"] == "busy"
    run.report("email", granted, "not_run")
    assert run.ask("email")["verdict"] == "denied"


@pytest.mark.parametrize(
    ("tool", "args", "status"),
    [
        ("refund", {"amount": 1.0, "rush": True}, 200),
        ("refund", {"rush": True, "amount": 1}, 200),
        ("refund", {"amount": 1, "rush": 1}, 422),
        ("refund", {"amount": "1", "rush": True}, 422),
        ("charge", {"amount": 1, "rush": True}, 422),
    ],
)
def test_a_key_is_bound_to_its_call(run, tool, args, status):
    run.ask("refund", {"amount": 1, "rush": True}, key="k")
    answer = run.ask(tool, args, key="k", expect=status)
    assert answer.get("code") == ("key_reused" if status == 422 else None)


def test_a_failed_step_reopens_only_for_its_latest_attempt_and_through_policy(team, run):
    team.owner.decide(run.ask("refund", REFUND), "approve")
    run.report("refund", run.ask("refund", REFUND, attempt="a1"), "failed", error="Card expired")
    assert run.ask("refund", REFUND)["error"] == "Card expired"
    assert run.ask("refund", REFUND, retry="another")["verdict"] == "failed"

    reopened = run.ask("refund", REFUND, attempt="a2", retry="a1")
    assert reopened["verdict"] == "wait"
    team.owner.decide(reopened, "deny")
    assert run.ask("refund", REFUND, retry="a2")["by"] == "person"


def test_a_policy_denial_stands_until_it_is_retried(team, run):
    team.set_rules(default="deny")
    denied = run.ask("email")
    team.set_rules()
    assert (run.ask("email")["verdict"], denied["by"]) == ("denied", "policy")
    assert run.ask("email", retry=denied["attempt"])["verdict"] == "go"


def test_a_heartbeat_renews_a_live_lease_but_not_a_lapsed_one(run, clock):
    run.ask("deploy", attempt="a1", lease_seconds=30)
    clock(20)
    run.post("heartbeat", attempts=["a1"])
    clock(20)
    assert run.steps()["deploy"]["state"] == "in_flight"
    clock(11)
    assert run.post("heartbeat", attempts=["a1"])["in_flight"] == []
    assert run.steps()["deploy"]["state"] == "unknown"


def test_a_late_report_ends_the_doubt_even_after_an_abort(team, run, clock):
    granted = run.ask("deploy", lease_seconds=1)
    clock(2)
    team.owner.control(run, "abort")
    run.report("deploy", granted, result="v2")
    assert (run.ask("deploy")["result"], run.escalations()) == ("v2", [])


def test_a_report_sent_twice_is_journalled_once(run):
    granted = run.ask("deploy")
    assert run.report("deploy", granted, result=1) == run.report("deploy", granted, result=1)


@pytest.mark.parametrize(
    ("first", "second", "state", "result"),
    [
        ({"outcome": "failed"}, {"outcome": "done", "result": 2}, "done", 2),
        ({"outcome": "done", "result": 1}, {"outcome": "failed"}, "done", 1),
        ({"outcome": "done", "result": 1}, {"outcome": "done", "result": 2}, "done", 1),
        ({"outcome": "not_run"}, {"outcome": "unknown"}, "unknown", None),
    ],
)
def test_contradicting_reports_go_to_the_owner_and_done_wins(run, first, second, state, result):
    granted = run.ask("deploy")
    run.report("deploy", granted, **first)
    run.report("deploy", granted, **second)
    step = run.steps()["deploy"]
    assert (step["state"], step["result"]) == (state, result)
    assert "contradiction" in [told["kind"] for told in run.escalations()]
    assert run.types().count("step.reported") == 2


def test_a_report_for_an_attempt_never_granted_is_refused(run):
    held = run.ask("refund", REFUND)
    assert run.report("refund", held, expect=409)["code"] == "not_granted"
    assert run.report("never asked", held, expect=409)["code"] == "not_granted"


def test_settling_as_not_run_allows_one_more_grant(team, run):
    granted = run.ask("deploy")
    settlement = {"key": "deploy", "attempt": granted["attempt"]}
    team.owner.control(run, "settle", 409, outcome="not_run", **settlement)
    run.report("deploy", granted, "unknown", error="Timed out")

    team.owner.control(run, "settle", outcome="not_run", **settlement)
    team.owner.control(run, "settle", outcome="not_run", **settlement)
    team.owner.control(run, "settle", 409, outcome="done", **settlement)
    assert run.ask("deploy")["verdict"] == "go"


def test_a_retry_safe_step_that_can_no_longer_be_granted_stays_unknown(team, run):
    run.report("deploy", run.ask("deploy", retry_safe=True), "unknown")
    team.owner.control(run, "pause")
    assert run.ask("deploy")["verdict"] == "paused"
    team.owner.control(run, "resume")
    team.configure(tools=[])
    assert run.ask("deploy")["verdict"] == "unknown"


def test_a_retry_safe_step_waits_for_a_person_once_three_attempts_are_in_doubt(team, run):
    for _ in range(3):
        granted = run.ask("deploy", retry_safe=True)
        run.report("deploy", granted, "unknown")
    assert [run.ask("deploy")["verdict"] for _ in range(2)] == ["unknown", "unknown"]
    run.release()
    assert (team.agent.claim(), [told["kind"] for told in run.escalations()]) == (None, ["unknown_outcome"])

    team.owner.control(run, "settle", key="deploy", attempt=granted["attempt"], outcome="not_run")
    assert run.ask("deploy")["idempotency_key"] == granted["idempotency_key"]


def test_a_failed_retry_does_not_hide_an_earlier_attempts_doubt(run):
    run.report("deploy", run.ask("deploy", retry_safe=True), "unknown")
    assert run.report("deploy", run.ask("deploy"), "failed")["state"] == "unknown"


def test_a_lease_beyond_the_agents_limit_is_refused(team, run):
    team.configure(limits={"lease": "1m"})
    assert run.ask("deploy", lease_seconds=61, expect=422)["errors"][0]["field"] == "lease_seconds"
    assert run.ask("deploy")["verdict"] == "go"


def test_a_question_schema_may_not_fetch_anything(run, tmp_path):
    schema_file = tmp_path / "schema.json"
    schema_file.write_text("{}")
    for schema in ({"$ref": schema_file.as_uri()}, {"type": "no such type"}, 5):
        refused = run.post("steps", 422, key="q", attempt="a", question={"prompt": "?", "schema": schema})
        assert refused["errors"][0]["field"] == "question.schema"


def test_each_verdict_names_its_policy_version(team, ledger):
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    team.owner.decide(held, "approve")
    team.set_rules(LARGE_REFUND, {"name": "no email", "tool": "email", "then": "deny"})
    verdicts = [held, run.act(ledger, "refund", REFUND), run.ask("email"), run.ask("refund", REFUND)]
    assert [(v["verdict"], v["policy_versions"][team.agent.name]) for v in verdicts] == [
        ("wait", 1),
        ("go", 2),
        ("denied", 2),
        ("done", 2),
    ]


def test_a_run_has_only_so_many_open_steps_and_a_step_so_many_attempts(team, monkeypatch):
    monkeypatch.setattr("approvals.domain.steps.asking.MAX_OPEN_STEPS", 2)
    monkeypatch.setattr("approvals.domain.steps.asking.MAX_ATTEMPTS", 2)
    run = team.agent.open()
    first, _, third = (run.ask(tool) for tool in "abc")
    assert (third["verdict"], list(run.steps())) == ("busy", ["a", "b"])
    run.report("a", first, "not_run")
    run.report("a", run.ask("a"), "not_run")
    assert [run.ask(tool)["verdict"] for tool in "ac"] == ["busy", "go"]


@pytest.mark.parametrize("by", ["person", "policy"])
def test_late_doubt_about_an_earlier_attempt_does_not_reopen_a_denied_step(team, run, by):
    team.set_rules()
    first = run.ask("refund", REFUND, retry_safe=True)
    run.report("refund", first, "not_run")
    team.set_rules(default="ask" if by == "person" else "deny")
    refused = run.ask("refund", REFUND)
    if by == "person":
        team.owner.decide(refused, "deny")
    team.set_rules()
    team.grant()

    run.report("refund", first, "unknown")
    assert run.ask("refund", REFUND)["verdict"] == "unknown"
    run.report("refund", first, "failed")
    assert run.ask("refund", REFUND)["by"] == by


def test_late_doubt_does_not_revive_an_approval_that_an_edit_voided(team, run):
    team.set_rules()
    first = run.ask("refund", REFUND, retry_safe=True)
    run.report("refund", first, "not_run")
    team.set_rules(default="ask")
    team.owner.decide(run.ask("refund", REFUND), "approve")
    run.ask("email")  # a run that waits can be edited
    run.post("recheck", seq=team.owner.control(run, "edit", instruction="Think again")["seq"])

    run.report("refund", first, "unknown")
    assert run.ask("refund", REFUND)["verdict"] == "unknown"


def test_done_gives_the_arguments_that_ran_though_the_step_was_steered_since(team, run):
    team.set_rules()
    first = run.ask("refund", REFUND)
    run.report("refund", first, "not_run")
    team.set_rules(default="ask")
    team.owner.decide(run.ask("refund", REFUND), "steer", args={**REFUND, "amount": 90})

    run.report("refund", first)
    assert run.ask("refund", REFUND)["args"] == run.steps()["refund"]["args"] == REFUND
    assert run.ask("refund", {**REFUND, "amount": 90})["args"] == REFUND


def test_a_step_is_not_retried_for_someone_who_could_then_vote_on_it(team, run):
    failed = run.ask("email")
    run.report("email", failed, "failed")
    for_owner = team.caller("agent", "bot", "--for", team.owner.name)
    retry = {"key": "email", "attempt": "second", "tool": "email", "retry": failed["attempt"]}
    assert for_owner.post(f"/runs/{run.id}/steps", 404, **retry)["code"] == "not_found"
