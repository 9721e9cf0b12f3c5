"""Whatever a file holds, reading it gives a configuration or a `ConfigError`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals import configfile
from approvals.configfile import ConfigError, durations
from tests.support.fuzzing import edited, edits, seeded

pytestmark = pytest.mark.one_database

SAMPLE = b"""\
people:
  - &lead {username: lead, email: lead@example.com, roles: [approver], groups: [/Finance/Team leads], active: yes}
  - {<<: *lead, username: deputy, away: {stand_in: lead, until: 2027-01-04}}
agents:
  - name: bot
    owner: lead
    tools: &tools [refund, "email.*"]
    escalation: {after: 15m, expire: 24h}
    dormancy: {max_count: 3, per: 7d}
    policy:
      rules:
        - {name: large, when: "args.lines.exists(l, l.id.matches('^a{2}') && l.amount > 5)", then: ask, quorum: 2}
        - {name: split, then: deny, total: {sum: args.amount, by: args.order, per: 24h, over: 99.50}}
  - {name: helper, owner: deputy, tools: *tools}
audit: {retention: 90d}
"""
WORDS = [
    *"[]{}:,'\"#&*!|>?-\\\n\t\x00\x85\u2028é😀",
    "*lead",
    "<<: ",
    "---\n",
    "%YAML 9.9\n",
    "null",
    "\\ud800",
    "\\U9999",
    "9" * 40,
]


def read_or_refuse(content):
    try:
        return configfile.read_draft(content).configuration
    except ConfigError:
        return None


def settings_in(configuration):
    return configuration.people, configuration.agents


@seeded(400)
@given(edits(*WORDS))
def test_a_damaged_file_is_refused_or_means_the_same_when_printed(changes):
    if found := read_or_refuse(edited(SAMPLE, changes)):
        assert settings_in(read_or_refuse(configfile.write(found).encode())) == settings_in(found)


@seeded(100)
@given(st.text(min_size=1), st.booleans())
def test_any_text_in_json_is_refused_or_read_as_json_means_it(name, escaped):
    agent = {"name": "bot", "owner": "lead", "policy": {"rules": [{"name": name, "then": "ask"}]}}
    content = json.dumps({"agents": [agent]}, ensure_ascii=escaped).encode()
    if found := read_or_refuse(content):
        assert found.agents["bot"].policy.rules[0].name.split() == name.split()
        assert settings_in(read_or_refuse(configfile.write(found).encode())) == settings_in(found)


def doubling(line, levels):
    return "- &a0 {a: b}\n" + "".join(line.format(n=n + 1, last=f"*a{n}") for n in range(levels))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (doubling("- &a{n} [{last}, {last}, {last}]\n", 25), "stand for more than 500000 values"),
        (doubling("- &a{n} {{<<: {last}, <<: {last}}}\n", 25), "stand for more than 500000 values"),
        (f"- &a {'x' * 50_000}\n" + "- *a\n" * 500, "stand for more than 500000 values"),
        (doubling("- &a{n} {{<<: {last}}}\n", 2000), "nested too deeply"),
        ("people: &a [*a]", "something that it is inside"),
        ("people: [*nobody]", "must name an &anchor"),
        ("[" * 1_000_000, "nest"),
        ("- " * 100_000, "nest"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_file_that_stands_for_too_much_is_refused_with_its_line(content, cause):
    with pytest.raises(ConfigError, match=rf"^line \d+: .*{cause}"):
        configfile.read_draft(content.encode())


def test_many_agents_may_share_one_policy():
    rules = [{"name": f"rule {n}", "tool": "refund", "then": "ask"} for n in range(10)]
    first = f"agents:\n- &first {{name: a, owner: lead, policy: {{rules: {json.dumps(rules)}}}}}\n"
    found = read_or_refuse((first + "".join(f"- {{<<: *first, name: a{n}}}\n" for n in range(100))).encode())
    assert [len(agent.policy.rules) for agent in found.agents.values()] == [10] * 101


@seeded(100)
@given(st.integers(1, durations.MAX_SECONDS), st.sampled_from([1, 60, 3600, 86400]))
def test_a_printed_duration_reads_back(total, unit):
    total = total // unit * unit or unit
    assert durations.seconds(durations.text(total)) == total


@seeded(200)
@given(st.text(max_size=5) | st.text("0123456789smhdSM .-+e_٣²", max_size=15))
def test_any_text_is_a_duration_in_range_or_is_refused_by_name(text):
    try:
        outcome = durations.seconds(text)
    except ValueError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert outcome.startswith(f'"{text}" is ')
    else:
        assert 1 <= outcome <= durations.MAX_SECONDS
        assert outcome / int("".join(filter(str.isdigit, text))) in (1, 60, 3600, 86400)
