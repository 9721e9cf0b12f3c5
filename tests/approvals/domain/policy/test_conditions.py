"""Conditions mean what CEL's specification says, and a rule that could never match is not saved."""

import json

import pytest
from msgspec.structs import replace

from approvals.access import Caller
from approvals.commands.configuration import change
from approvals.domain.context import SYSTEM
from approvals.domain.policy import Policy, Rule, conditions
from approvals.domain.team import configuration
from approvals.models.store import stored_state

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize(
    ("condition", "args"),
    [
        ("size(args.x) == 2 && args.x.size() == 2", {"x": "é字"}),
        ("timestamp(args.x).getHours() == 5", {"x": "2027-01-04T10:00:00+05:00"}),
        ("timestamp(args.x).getHours('-02:00') == 3", {"x": "2027-01-04T10:00:00+05:00"}),
        ("int(timestamp(args.x)) == 60", {"x": "1970-01-01T00:01:00Z"}),
        ("!args.x.all(n, 6 / n == 1)", {"x": [0, 2]}),
        ("double(args.x) * 1.2 > 100", {"x": 90}),
        ("args.x > 100", {"x": 10**30}),
        (r"args.x != 'a\u0000b'", {"x": "a"}),
        (r"!args.x.matches('^\\w+$')", {"x": "é"}),
    ],
)
def test_it_follows_the_specification(condition, args):
    assert conditions.holds(conditions.checked(condition), "refund", args)


@pytest.mark.parametrize(
    ("condition", "args"),
    [
        ("duration(args.x) > duration('1s')", {"x": "1month"}),
        ("args.x.contains('rm')", {"x": "ls\x00; rm -rf /"}),
        ("args.x.env == 'test'", {"x": {"env": "prod", "env\x00": "test"}}),
    ],
)
def test_what_it_cannot_read_whole_it_does_not_guess_at(condition, args):
    with pytest.raises(conditions.Unreadable):
        conditions.holds(condition, "refund", args)


@pytest.mark.parametrize("tool", ["Edit|Write", "Edit | Write", ["Edit", "Write"], ["Edit|Write", "Edit"]])
def test_a_rule_can_name_several_tools(team, tool):
    team.set_rules({"name": "no changes", "tool": tool, "then": "deny"})
    run = team.agent.open()
    assert [run.ask(name)["verdict"] for name in ("Edit", "Write", "Read")] == ["denied", "denied", "go"]


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        ({"tool": "Bash(git clean *)"}, "Write Bash, with a condition"),
        ({"tool": "mcp__github__.*"}, r"Write mcp__github__\*"),
        ({"tool": "mcp__github"}, r"Write mcp__github__\*"),
        ({"tool": "^Bash$"}, "Write Bash"),
        ({"tool": "^(Edit|Write)$"}, "Write Edit and Write"),
        ({"tool": "Web(Fetch|Search)"}, "Write WebFetch and WebSearch"),
        ({"tool": "mcp__(a|b)__.*"}, r"Write mcp__a__\* and mcp__b__\*"),
        ({"tool": "(a|b)_(c|d)"}, "Write a list of names"),
        ({"tool": "Notebook.*"}, r"Write Notebook\*"),
        ({"tool": "Edit|"}, "missing beside"),
        ({"tool": []}, "would never match"),
        ({"when": "args.x.startswith('a')"}, r"Write startsWith\(\)"),
        ({"when": "args.x.lower() == 'a'"}, r"no function lower\(\)"),
        ({"when": "args.x.startsWith(1)"}, "no matching overload"),
        ({"total": {"sum": "abs(args.x)", "per": "1d", "over": 1}}, r"no function abs\(\)"),
    ],
)
def test_a_rule_that_could_never_match_is_refused_with_the_right_spelling(team, rule, advice):
    with pytest.raises(Exception, match=advice):
        team.set_rules({"name": "pasted", "then": "deny", **rule})


def test_a_sign_in_square_brackets_is_part_of_a_name(team):
    team.set_rules({"name": "odd", "tool": "a[|]b[(]c[)]", "then": "deny"})
    assert team.agent.open().ask("a|b(c)")["verdict"] == "denied"


@pytest.mark.parametrize(
    ("stored", "tool"),
    [
        ({"tool": "Edit|Write"}, "Write"),
        ({"tool": "^(Edit|Write)$"}, "Write"),
        ({"tool": "Bash(git clean *)"}, "Bash"),
        ({"tool": "Bash", "when": "tool.startswith('B')"}, "Bash"),
    ],
)
@pytest.mark.parametrize(("then", "verdict"), [("deny", "denied"), ("allow", "wait")])
def test_one_that_was_stored_fails_closed_until_it_is_mended(team, stored, tool, then, verdict):
    policy = Policy(default="allow", rules=(Rule(name="pasted", then=then, **stored),))
    change(Caller(SYSTEM), team.agent.name, lambda settings: replace(settings, policy=policy), "As 0.1.0 took it")
    run, state = team.agent.open(), stored_state()
    assert (run.ask(tool)["verdict"], run.ask("Read")["verdict"]) == (verdict, "go")
    [warning] = configuration.warnings(state, state.agent(team.agent.name))
    assert "must be mended" in warning


def test_numbers_may_be_written_as_json_has_them(team):
    rule = {"name": "many", "then": "ask", "quorum": "QUORUM", "total": {"per": "1d", "over": "OVER"}}
    agent = {"name": team.agent.name, "owner": team.owner.name, "policy": {"rules": [rule]}}
    team.portal.apply(json.dumps({"agents": [agent]}).replace('"QUORUM"', "1.0").replace('"OVER"', "1e3"))
    [saved] = stored_state().agent(team.agent.name).settings.policy.rules
    assert (saved.quorum, str(saved.total.over)) == (1, "1000")
