import codecs
import io
import json

import pytest
import yaml
from django.core.management import CommandError, call_command

from approvals import configfile, models
from audit.models import Entry
from tests.support.operator import apply, command
from tests.support.receivers import SECRET

pytestmark = pytest.mark.django_db

CLEAN = """\
people:
  - {username: support-lead, email: lead@example.com, roles: [approver]}
  - {username: finance-lead, roles: [approver, auditor], active: true}
agents:
  - name: refund-bot
    owner: support-lead
    backups: [finance-lead]
    tools: [lookup_order, refund, "email.*"]
    escalation: {after: 15m, expire: 24h}
    policy:
      default: allow
      rules:
        - {name: large refund, tool: refund, when: "args.amount > 100", then: ask}
        - name: very large refund
          when: args.lines.exists(line, line.amount > 5000)
          then: ask
          approvers: [support-lead, finance-lead]
          quorum: 2
        - {name: split refund, then: ask, approvers: ["group:Finance"],
           total: {sum: args.amount, by: args.order, per: 24h, over: 99.50}}
"""


def test_it_says_what_changed_and_leaves_others_alone():
    assert apply(CLEAN, "--dry-run").splitlines()[0] == "Would create person support-lead"
    assert not Entry.objects.exists()
    assert apply(CLEAN).splitlines() == [
        "Created person support-lead",
        "Created person finance-lead",
        "Created agent refund-bot",
    ]
    assert apply(CLEAN) == "Nothing to change.\n"
    assert apply(CLEAN.replace("> 100", "> 50")) == "Changed agent refund-bot: policy\n"
    assert apply("people: [{username: finance-lead}]") == "Changed person finance-lead: roles\n"
    assert (models.Agent.objects.get().policy_version, Entry.objects.count()) == (2, 5)


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("allow", "Allow").replace("owner:", "Owner:").replace("[approver]", "[APPROVER]").encode(),
        CLEAN.replace("quorum: 2", 'quorum: "2"').replace("15m", "15 min").replace("24h", "86400").encode(),
        CLEAN.replace("    policy:", "    limits:\n    delegates_to:\n    policy:").encode(),
        CLEAN.replace("{after: 15m, expire: 24h}", "{<<: {after: 1s, expire: 1d}, after: 900}").encode(),
        json.dumps(yaml.safe_load(CLEAN), indent="\t").encode(),
    ],
    ids=["BOM", "UTF-16", "CRLF", "letter case", "numbers", "empty sections", "merge key", "JSON"],
)
def test_a_file_as_people_save_it_means_the_same(saved):
    assert configfile.read(saved).configuration == configfile.read(CLEAN.encode()).configuration


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("backups:", "bakups:", 7, 'Did you mean "backups"'),
        ("    tools:", "    owner: finance-lead\n    tools:", 8, '"owner" appears twice'),
        ("    owner: support-lead\n", "", 5, '"owner" is required'),
        ("owner: support-lead", "owner: nobody", 6, "no person named nobody"),
        ("roles: [approver]}", "roles: [auditor]}", 6, "needs the approver role"),
        ("finance-lead, roles", "support-lead, roles", 3, "appears twice"),
        ("finance-lead, roles", "Support-Lead, roles", 3, "named support-lead already"),
        ("finance-lead, roles", "'..', roles", 3, "more than dots"),
        ("lead@example.com", "lead", 2, "not an email address"),
        ("15m", "soon", 9, "not a duration"),
        ("15m", "0", 9, "out of range"),
        ("default: allow", "default: permit", 11, "not one of allow, ask, deny"),
        ("args.amount > 100", "args.amount >", 13, "Not valid CEL"),
        ("args.amount > 100", "amount > 100", 13, "as in args.amount"),
        ('"args.amount > 100"', '""', 13, "A value is missing"),
        ("when: args.lines", "when: ! args.lines", 15, "starts with ! in quotes"),
        ("tool: refund", 'tool: "refund, credit"', 13, "not one tool"),
        ("very large refund", "large refund", 14, "Another rule is named"),
        ("quorum: 2", "quorum: 3", 14, "cannot be met"),
        ("[support-lead, finance-lead]", "[support-lead, nobody]", 14, "no person named nobody"),
        ("          then: ask", "          then: allow", 14, "Only a rule that asks"),
        ("99.50", '"1,000"', 20, "not an amount"),
        ("99.50", "-5", 20, "not an amount"),
        ("per: 24h, ", "", 20, '"per" is required'),
        ("sum: args.amount", "sum: amount", 20, "as in args.amount"),
        ("sum:", "summ:", 20, 'Did you mean "sum"'),
        ('then: ask, approvers: ["group:Finance"]', "then: allow", 19, "must ask or deny"),
        ("group:Finance", "team:Finance", 19, "not a username"),
        ("backups: [finance-lead]", "backups: finance-lead", 7, "Expected a list"),
        ("    backups", "\tbackups", 7, "not valid YAML"),
    ],
)
def test_a_mistake_names_its_line_and_cause_and_changes_nothing(old, new, line, cause):
    assert old in CLEAN
    with pytest.raises(CommandError, match=f"line {line}: .*{cause}"):
        apply(CLEAN.replace(old, new))
    assert not Entry.objects.exists()


def test_json_may_escape_any_character():
    name = "big \N{MONEY WITH WINGS} \\ud83d\\udcb8"
    config = {"agents": [{"name": "a", "owner": "b", "policy": {"rules": [{"name": name, "then": "ask"}]}}]}
    assert configfile.read(json.dumps(config).encode()).configuration.agents["a"].policy.rules[0].name == name


def test_an_owner_can_be_deactivated_but_cannot_lose_the_approver_role():
    apply(CLEAN)
    with pytest.raises(CommandError, match=r"line 1: .*owns the agent refund-bot"):
        apply("people: [{username: support-lead}]")
    apply("people: [{username: support-lead, active: false}]")
    assert not models.Person.objects.get(username="support-lead").is_active


def test_a_dry_run_shows_a_diff():
    apply(CLEAN)
    lines = apply(CLEAN.replace("> 100", "> 50").replace("15m", "1h"), "--dry-run").splitlines()
    assert [" ".join(line.split()) for line in lines if line[2] in "+-"] == [
        "+ escalation:",
        "+ after: 1h",
        "- when: args.amount > 100",
        "+ when: args.amount > 50",
    ]


def test_it_warns_of_a_quorum_that_cannot_be_reached_also_in_a_dry_run(tmp_path):
    def warnings(config, *flags):
        (tmp_path / "team.yaml").write_text(config)
        call_command("apply", tmp_path / "team.yaml", *flags, stdout=io.StringIO(), stderr=(said := io.StringIO()))
        return said.getvalue().splitlines()

    assert warnings(CLEAN) == ['Warning: The rule "split refund" of refund-bot needs 1 vote, and nobody may vote.']
    assert warnings("people: [{username: treasurer, roles: [approver], groups: [Finance]}]") == []
    [misspelt] = warnings(CLEAN.replace("tool: refund", "tool: Refund"), "--dry-run")
    assert "is for Refund, which is not among its tools" in misspelt
    assert warnings("people: [{username: finance-lead, active: false}]", "--dry-run") == [
        'Warning: The rule "very large refund" of refund-bot needs 2 votes, and only support-lead may vote.'
    ]


def test_the_printed_configuration_applies_as_it_is_and_holds_no_secret():
    apply(CLEAN)
    apply(f"""
    people:
      - username: "no"
        groups: ["/Finance/Team leads", "007"]
        active: false
        away: {{stand_in: support-lead, until: 2027-01-04}}
        notify: [{{email: a@example.com, arguments: true}}, {{apprise: "slack://TAAA/BBBB/CCCC"}}]
    agents:
      - {{name: "null", owner: support-lead, tools: ["*"], dormancy: {{max_count: 10, per: 90m}}, requires_parent: yes,
         policy: {{rules: [{{name: "é: #1", when: "!(tool == 'a')", then: deny, total: {{per: 61, over: 0}}}}]}}}}
    audit: {{retention: 180d, notify: [{{webhook: "https://example.com/private-path", secret: "{SECRET}"}}]}}
    """)
    printed = command("config")
    assert apply(printed) == "Nothing to change.\n"
    assert [secret for secret in ("BBBB", "private-path", SECRET) if secret in printed] == []
    assert models.Address.objects.count() == 2
    with pytest.raises(CommandError, match="does not name one destination"):
        apply(printed.replace("Slack (", "Teams ("))
