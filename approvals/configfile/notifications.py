"""The config file's `notify` and `away`."""

import os
import re
from datetime import UTC, date, datetime, time, timedelta

from django.utils import timezone
from msgspec.structs import replace

from approvals.commands import outbox
from approvals.configfile import names
from approvals.configfile.nodes import Node
from approvals.domain.records import Away, Destination
from approvals.domain.team.configuration import Address
from approvals.domain.team.records import EVENTS, USUAL_EVENTS
from approvals.notify import destinations

_KINDS = (*destinations.KINDS, "existing")


def read_destinations(node: Node, addresses: dict[str, Address], of_agent: bool = False) -> tuple[Destination, ...]:
    """Their secret halves are added to `addresses`."""
    found, known = {}, [*_KINDS, *(["slack"] if of_agent else [])]
    for item in node.items():
        members = item.members([*known, "secret", "arguments", *(["events"] if of_agent else [])])
        kinds = [kind for kind in known if kind in members]
        if len(kinds) != 1:
            raise item.error(f"Give exactly one of {', '.join(known)}.")
        arguments = "arguments" in members and members["arguments"].flag()
        if kinds == ["existing"]:
            if "secret" in members:
                raise item.error("To change a webhook's secret, give its URL too.")
            existing = members["existing"].parsed(_existing)
            found[existing.id] = _with_events(replace(existing, arguments=arguments), members.get("events"))
            continue
        target = members[kinds[0]].parsed(_from_environment)
        secret = members["secret"].parsed(_from_environment) if "secret" in members else ""
        try:
            destination, address = destinations.make(kinds[0], target, secret, arguments=arguments)
        except ValueError as error:
            raise item.error(str(error)) from None
        found[destination.id] = _with_events(destination, members.get("events"))
        if address and addresses.setdefault(destination.id, address) != address:
            raise item.error("This webhook appears earlier with another secret.")
    return tuple(found.values())


def _with_events(destination: Destination, node: Node | None) -> Destination:
    chosen = {item.choice(list(EVENTS)) for item in node.items()} if node else set(USUAL_EVENTS)
    if node and not (chosen and destination.kind == "webhook"):
        raise node.error("Only a webhook has events, and it needs at least one.")
    events = tuple(name for name in EVENTS if name in chosen)
    return replace(destination, events=() if events == USUAL_EVENTS else events)


def _existing(label: str) -> Destination:
    """How a printed configuration names a destination whose URL is a secret."""
    found = [one for one in outbox.configured_destinations().values() if one.label == label and one.kind != "slack"]
    if len(found) != 1:
        raise ValueError(f'"{label}" does not name one destination of this portal. Give its apprise or webhook URL.')
    return found[0]


def read_away(node: Node) -> Away | None:
    if node.is_empty:
        return None
    members = node.members(["stand_in", "until"], required=["stand_in", "until"])
    return Away(stand_in=members["stand_in"].parsed(names.username), until=members["until"].parsed(_until))


def end_of(day: date) -> datetime:
    """Someone who is away until a day is away for all of it, in the portal's time zone."""
    return timezone.make_aware(datetime.combine(day + timedelta(days=1), time())).astimezone(UTC)


def _until(text: str) -> datetime:
    try:
        if len(text) == len("2027-01-04"):
            return end_of(date.fromisoformat(text))
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise ValueError(f'"{text}" is not a date. Write 2027-01-04, or 2027-01-04T09:00:00Z with its zone.')


def _from_environment(text: str) -> str:
    """`$NAME` stands for that variable, so that a file in version control need hold no secret."""
    variable = re.fullmatch(r"\$(\w+)|\$\{(\w+)\}", text)
    if variable is None:
        return text
    name = variable[1] or variable[2]
    if not os.environ.get(name):
        raise ValueError(f"The environment variable {name} is not set.")
    return os.environ[name]
