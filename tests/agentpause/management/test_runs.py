import json
import re
from types import SimpleNamespace

import pytest

from tests.agentpause.management.kit import as_json, refused, said, shell

WHY = ("--reason", "Looking into it")


def listed(*flags):
    return [run["id"] for run in as_json("runs", "list", *flags)["results"]]


def test_json_is_what_the_api_answers(team, held):
    run, _ = held
    assert as_json("runs", "list") == team.auditor.get("/runs")
    assert as_json("runs", "show", run.id[:4].upper()) == run.read()
    lines = said("runs", "tail", run.id, "--no-follow", "--json").splitlines()
    assert list(map(json.loads, lines)) == [{"run": run.id, **entry} for entry in run.journal()]
    assert as_json("runs", "pause", run.id, *WHY) == run.read()
    assert as_json("runs", "pause", "--all", *WHY) == team.admin.get("/pause")
    assert as_json("runs", "abort", run.id, *WHY) == run.read()


def test_a_list_is_filtered_and_meets_deadlines(team, held, clock):
    waiting, _ = held
    helper = team.subagent()
    child = waiting.child(helper, heartbeat_seconds=1)
    assert listed("--status", "waiting", "--status", "paused") == [waiting.id]
    assert listed("--agent", helper.name) == listed("--parent", waiting.id[:8]) == [child.id]
    clock(10)
    assert (listed("--liveness", "lost"), listed("--liveness", "ok")) == ([child.id], [waiting.id])
    assert "No such agent" in refused(3, "runs", "list", "--agent", "misspelt")


def test_pages_hold_each_run_once_even_if_they_opened_together(team, time_machine):
    agent = team.agent
    time_machine.move_to(2_000_000_000, tick=False)
    opened = sorted(agent.open().id for _ in range(3))
    first = as_json("runs", "list", "--limit", 2)
    second = as_json("runs", "list", "--limit", 2, "--cursor", first["next"])
    assert ([run["id"] for run in first["results"] + second["results"]], second["next"]) == (opened, None)
    assert f"--cursor {first['next']}" in shell("runs", "list", "--limit", 2).err


def test_a_page_also_ends_when_its_runs_are_large(team, monkeypatch):
    monkeypatch.setattr("approvals.selectors.sizes.PAGE_BYTES", 50_000)
    older, newer = (team.agent.open(input="x" * 30_000) for _ in range(2))
    first = as_json("runs", "list")
    assert ([run["id"] for run in first["results"]], listed("--cursor", first["next"])) == ([newer.id], [older.id])


def test_the_start_of_an_id_must_name_one_run(team, monkeypatch):
    ids = iter(["abcd1111-0000-4000-8000-000000000000", "abcd2222-0000-4000-8000-000000000000"])
    monkeypatch.setattr("approvals.commands.runs.uuid", SimpleNamespace(UUID=lambda **_: next(ids)))
    one, other = team.agent.open(), team.agent.open()
    assert other.id in refused(2, "runs", "abort", "abcd", *WHY)
    refused(2, "runs", "abort", "a", *WHY)
    refused(3, "runs", "abort", "abc%", *WHY)
    said("runs", "abort", "abcd1", *WHY)
    assert (one.status, other.status) == ("aborted", "running")


def test_a_stop_needs_no_token_and_names_a_person_only_from_a_token_file(team, use, tmp_path):
    use(team.outsider)
    first, second = team.agent.open(pause_points=["refund"]), team.agent.open()
    said("runs", "pause", first.id, "--grace", 0, *WHY)
    assert first.ask("lookup")["verdict"] == "paused"
    [pause] = first.read()["pauses"]
    assert (pause["by"]["kind"], pause["by"]["name"][:12], pause["reason"]) == ("system", "command line", WHY[1])

    (file := tmp_path / "token").write_text(team.auditor.token)
    refused(4, "runs", "pause", second.id, "--token-file", file, *WHY)
    file.write_text(f"{team.owner.token}\n")
    assert as_json("runs", "pause", second.id, "--token-file", file, *WHY)["pauses"][0]["by"]["name"] == team.owner.name


@pytest.mark.parametrize("what", ["run", "agent", "all"])
def test_a_resume_takes_a_person_who_may_and_who_has_seen_the_pause(team, held, use, what):
    run, _ = held
    target = {"run": [run.id], "agent": ["--agent", team.agent.name], "all": ["--all"]}[what]
    pause = ("runs", "pause", *target)
    resume = ("runs", "resume", *target, *WHY)
    seen = as_json(*pause, "--reason", "First")["seq"]
    assert "agentpause token create --person" in refused(4, *resume, "--seq", seen)
    use(team.auditor)
    refused(4, *resume, "--seq", seen)

    use(team.admin if what == "all" else team.owner)
    hint = said(*pause, "--reason", "Second").partition("To resume: agentpause ")[2].split()
    assert "after you last looked" in refused(5, *resume, "--seq", seen)
    assert ("“Second”" in refused(2, *resume), run.status) == (True, "paused")
    said(*hint)
    resumed = next(entry for entry in run.journal() if entry["type"] == "run.resumed")
    assert (run.status, resumed["actor"]["kind"]) == ("waiting", "person")


def test_the_emergency_stop_holds_runs_to_come_and_shows_in_the_list(team):
    said("runs", "pause", "--all", "--reason", "Incident 41")
    run = team.agent.open()
    assert run.ask("lookup")["verdict"] == "paused"
    assert "paused every agent" in shell("runs", "list").err
    assert "“Incident 41”" in said("runs", "show", run.id)


@pytest.mark.parametrize("verb", ["pause", "abort"])
def test_only_force_cuts_a_prohibited_interruption(team, ledger, verb):
    transfer = {"name": "transfer", "tools": ["debit", "credit"], "reason": "Money in flight"}
    for flags, verdict in (([], "go"), (["--force"], {"pause": "paused", "abort": "ended"}[verb])):
        run = team.agent.open(prohibited_interruptions=[transfer])
        run.act(ledger, "debit")
        said("runs", verb, run.id, *flags, *WHY)
        assert run.ask("credit")["verdict"] == verdict


@pytest.mark.one_database
@pytest.mark.parametrize(
    "arguments",
    [
        ["pause", *WHY],
        ["pause", "--all"],
        ["pause", "--all", "--reason", " "],
        ["pause", "--all", "--reason", "\udcff"],
        ["pause", "--all", "--reason", "x" * 100_001],
        ["pause", "--all", "--grace", "soon", *WHY],
        ["pause", "--al", *WHY],
        ["pause", "abcd", "--all", *WHY],
        ["pause", "--agent", "", *WHY],
        ["list", "--limit", "501"],
        ["list", "--cursor", "nonsense"],
    ],
    ids=lambda arguments: ascii(" ".join(arguments))[:40],
)
def test_a_mistake_is_refused_and_pauses_nothing(team, arguments):
    refused(2, "runs", *arguments)
    assert not team.admin.get("/pause")["paused"]


@pytest.mark.one_database
@pytest.mark.parametrize("arguments", [["runs", "pause", "--all", *WHY], ["runs", "list"], ["approvals", "list"]])
def test_a_mistaken_home_does_not_pass_for_the_portal(db, request, arguments):
    assert "check AGENTPAUSE_HOME" in shell(*arguments).err
    assert request.getfixturevalue("team").agent
    assert "AGENTPAUSE_HOME" not in shell(*arguments).err


def test_pause_show_and_resume_give_the_same_seq(team, held, use):
    run, _ = held
    use(team.owner)
    assert "There was no pause on this run" in said("runs", "resume", run.id, *WHY)
    told = [
        said("runs", "pause", run.id, *WHY),
        said("runs", "show", run.id),
        refused(2, "runs", "resume", run.id, *WHY),
    ]
    [seq] = {re.search(r"--seq (\d+)", text)[1] for text in told}
    assert "Lifted the pause on this run" in said("runs", "resume", run.id, "--seq", seq, *WHY)


def test_every_command_on_a_run_is_a_subcommand_with_the_apis_checks(team, monkeypatch):
    run = team.agent.open()
    monkeypatch.setenv("AGENTPAUSE_TOKEN", team.owner.token)
    run.sleep(team.name("backup"), signal="replied")

    def runs(verb, *flags):
        return team.portal.command("runs", verb, run.id[:8], "--reason", "A test", *flags)

    assert "--count: Give more sleeps" in refused(2, "runs", "extend", run.id, "--reason", "A test")
    assert "You extended" in runs("extend", "--seconds", "2h")
    assert "You edited" in runs("edit", "--context", '{"tone": "brief"}')
    assert json.loads(runs("signal", "--name", "replied", "--data", "5", "--json"))["used"] is True
    assert "You reassigned" in runs("reassign", "--owner", team.name("backup"))
    assert (run.read()["context"], run.read()["owner"]) == ({"tone": "brief"}, team.name("backup"))
