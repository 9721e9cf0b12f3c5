"""A configuration as the file that would apply it. What has its default is left out, and so is every secret."""

import difflib
from datetime import datetime
from decimal import Decimal
from typing import Any

import yaml
from msgspec import Struct
from msgspec.structs import fields

from approvals.configfile import durations
from approvals.domain.policy.rules import PART_TESTS, Policy, Rule, Shipped
from approvals.domain.records import AuditSettings, Destination
from approvals.domain.team.configuration import Change, Configuration

_DURATIONS = {
    *("after", "expire", "prohibited_interruption", "lease", "heartbeat", "max_total", "per"),
    *("checkpoint_every", "verify_every", "retention", "lifetime"),
}
_ALWAYS_SHOWN = {"default"}


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_names(self, names: tuple[str, ...]) -> yaml.Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", names, flow_style=True)

    def represent_amount(self, amount: Decimal) -> yaml.Node:
        text = f"{amount:f}"
        return self.represent_scalar(f"tag:yaml.org,2002:{'float' if '.' in text else 'int'}", text)


_Dumper.add_representer(tuple, _Dumper.represent_names)
_Dumper.add_representer(Decimal, _Dumper.represent_amount)


def write(configuration: Configuration) -> str:
    document: dict[str, Any] = {
        "people": [{"username": name, **_members(person)} for name, person in configuration.people.items()],
        "agents": [{"name": name, **_members(agent)} for name, agent in configuration.agents.items()],
    }
    if configuration.audit and configuration.audit != AuditSettings():
        document["audit"] = _members(configuration.audit)
    return _yaml(document)


def write_policy(policy: Policy) -> str:
    return _yaml({"policy": _members(policy)})


def write_part_tests(rule: Rule) -> str:
    tests = {key: value for key, value in _members(rule).items() if key in PART_TESTS}
    return _yaml(tests).strip() if tests else ""


def diff(change: Change) -> list[str]:
    """The lines that differ, among a few that do not, each after a mark: +, - or a space."""
    before, after = (_yaml(_members(one)).splitlines() if one else [] for one in (change.before, change.after))
    lines = list(difflib.unified_diff([x for x in before if x != "{}"], [x for x in after if x != "{}"], n=4))[3:]
    return ["  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines]


def _yaml(document: dict[str, Any]) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)


def _members(settings: Struct) -> dict[str, Any]:
    if isinstance(settings, Destination):
        target = {"email" if settings.kind == "email" else "existing": settings.label}
        if settings.kind == "slack":
            target = {"slack": settings.id.removeprefix("slack:")}
        options = {"arguments": settings.arguments, "events": settings.events}
        return {**target, **{name: value for name, value in options.items() if value}}
    members: dict[str, Any] = {}
    for field in fields(settings):
        value = getattr(settings, field.name)
        # A budget that names one measure has no limit on the other, so it must name all that it has.
        shown = value != field.default or field.name in _ALWAYS_SHOWN or field.name.startswith("max_")
        if shown and value is not None:
            members[field.name] = durations.text(value) if field.name in _DURATIONS else _plain(value)
    if "calendar" in members:
        members["per"] = members.pop("calendar")
    return members


def _plain(value: Any) -> Any:
    if isinstance(value, Shipped):
        return value.name
    if isinstance(value, Struct):
        return _members(value)
    if isinstance(value, tuple) and value and isinstance(value[0], Struct):
        return [_members(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value
