"""The shape of the config file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, get_args

from approvals.configfile import durations, names, nodes, notifications, numbers, policies
from approvals.configfile.nodes import ConfigError, Node, Reader, one, several
from approvals.domain.records import (
    AgentSettings,
    AuditSettings,
    Budget,
    Destination,
    EscalationTimes,
    Limits,
    PersonSettings,
    Quotas,
    Role,
)
from approvals.domain.refusals import Invalid
from approvals.domain.team.configuration import Address, Configuration
from approvals.domain.team.records import DEFAULT_BUDGET, Mode, SignedGrantTerms


@dataclass
class ConfigFile:
    configuration: Configuration
    _places: dict[str, Node] = field(repr=False)

    def locate(self, refusal: Invalid) -> ConfigError:
        """Put a refusal of the configuration on the line of the person, agent or key that it is about."""
        inside = [path for path in self._places if f"{refusal.field}.".startswith(f"{path}.")]
        return self._places[max(inside, key=len)].error(refusal.problem)


def read(content: bytes) -> ConfigFile:
    return _read(content, notifications.read_destinations)


def read_draft(content: bytes) -> ConfigFile:
    """For a file that came through a browser, only to be tried. Never apply it: it has lost its destinations.

    Reading one would look in the server's environment, and load a notification service.
    """
    return _read(content, lambda node, **options: ())


def _read(content: bytes, read_destinations: Callable[..., tuple[Destination, ...]]) -> ConfigFile:
    sections = nodes.document(content).members(["people", "agents", "audit"])
    places: dict[str, Node] = {}

    def entries(section: str, readers: dict[str, Reader], required: list[str], build: Callable[..., Any]) -> Any:
        found = {}
        for node in sections[section].items() if section in sections else ():
            members = node.members(readers, required)
            values = {key: readers[key](member) for key, member in members.items()}
            name = values.pop(required[0])
            if name in found:
                raise node.error(f"{name} appears twice; the first is on line {places[f'{section}.{name}'].line}.")
            found[name] = build(**values)
            places[f"{section}.{name}"] = node
            places.update({f"{section}.{name}.{key}": member for key, member in members.items()})
            places.update({f"{section}.{name}.{path}": member for path, member in _rule_places(members)})
        return found

    addresses: dict[str, Address] = {}
    notify = partial(read_destinations, addresses=addresses)
    people = entries("people", {**_PERSON, "notify": notify}, ["username"], PersonSettings)
    agents = entries("agents", {**_AGENT, "notify": partial(notify, of_agent=True)}, ["name", "owner"], AgentSettings)
    keep_away, keep_inactive = (
        frozenset(name for name in people if f"people.{name}.{key}" not in places) for key in ("away", "active")
    )
    audit = AuditSettings(**sections["audit"].fields({**_AUDIT, "notify": notify})) if "audit" in sections else None
    found = Configuration(
        people=people, agents=agents, audit=audit, addresses=addresses, keep_away=keep_away, keep_inactive=keep_inactive
    )
    return ConfigFile(found, places)


def _rule_places(members: dict[str, Node]) -> list[tuple[str, Node]]:
    rules = members["policy"].members(policies.POLICY).get("rules") if "policy" in members else None
    return [(f"policy.rules.{index}", rule) for index, rule in enumerate(rules.items() if rules else ())]


def _durations(shape: type[EscalationTimes | Limits]) -> Reader:
    return lambda node: shape(**node.fields(dict.fromkeys(shape.__struct_fields__, one(durations.seconds))))


def _budget(node: Node) -> Budget:
    duration = one(durations.seconds)
    readers = {"max_count": one(numbers.sleeps), "max_total": duration, "per": duration, "each_run": Node.flag}
    if not (given := node.fields(readers)):
        return DEFAULT_BUDGET
    # A budget that names one measure has no limit on the other.
    unlimited: dict[str, Any] = {"max_count": None, "max_total": None} if given.keys() - {"per", "each_run"} else {}
    return Budget(**{**unlimited, **given})


def _signed_grant(node: Node) -> SignedGrantTerms:
    readers = {"tool": one(names.tool_pattern), "audience": one(names.audience), "lifetime": one(durations.seconds)}
    terms = SignedGrantTerms(**node.fields(readers, "tool", "audience"))
    if terms.lifetime > 3600:
        raise node.error("A signed grant's lifetime is 1h at most.")
    return terms


_PERSON: dict[str, Reader] = {
    "username": one(names.username),
    "email": lambda node: "" if node.is_empty else node.parsed(names.email),
    "roles": lambda node: tuple(sorted({item.choice(get_args(Role)) for item in node.items()})),
    "groups": several(names.group),
    "active": Node.flag,
    "away": notifications.read_away,
}
_AGENT: dict[str, Reader] = {
    "name": one(names.agent),
    "owner": one(names.username),
    "mode": lambda node: node.choice(get_args(Mode)),
    "backups": several(names.approver),
    "used_by": several(names.approver),
    "tools": lambda node: tuple(dict.fromkeys(policies.tools(node.items()))),
    "delegates_to": several(names.agent),
    "requires_parent": Node.flag,
    "escalation": _durations(EscalationTimes),
    "limits": _durations(Limits),
    "quotas": lambda node: Quotas(**node.fields(dict.fromkeys(Quotas.__struct_fields__, one(numbers.quota)))),
    "dormancy": _budget,
    "secret_fields": several(names.field),
    "signed_grants": lambda node: tuple(map(_signed_grant, node.items())),
    "slack_dm_arguments": Node.flag,
    "policy": policies.read,
}
_AUDIT: dict[str, Reader] = dict.fromkeys(["checkpoint_every", "verify_every", "retention"], one(durations.seconds))
