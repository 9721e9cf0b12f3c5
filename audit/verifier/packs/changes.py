"""The terms under which actions were taken: policies, roles, pauses, and what befell the log."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from audit.verifier.packs.cells import Masks, stamp
from audit.verifier.packs.selection import SETBACKS, Selection

_AT_START = "in force at the start"
_PAUSES = {"paused": "paused", "requested": "paused", "resumed": "resumed"}
_EVEN_IF_EMPTY = ("path", "sql", "url", "active", "roles", "only_flags", "only_args")
_CONTROLS = {"requested": "undo ordered", "taken_over": "taken over"}


class Note(NamedTuple):
    """A row of changes.csv or of exceptions.csv."""

    at: str
    kind: str
    subject: str
    by: str
    what: str
    detail: str = ""
    reason: str = ""


class Changes:
    """Holds the latest terms of each person and agent, and nothing for a run."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._latest: dict[tuple[str, str], str] = {}
        self.at_start: dict[tuple[str, str], Note] = {}

    def add(self, entry: dict[str, Any], data: dict[str, Any], masks: Masks) -> Iterator[Note]:
        """Yields what the entry changed within the period."""
        stream, time = entry["stream"], entry["time"]
        by, reason = entry["actor"]["name"], masks.text(data.get("reason"))
        for kind, what, detail in self._told(entry["type"], stream, data, masks):
            if what == "set":
                if self._latest.get((kind, stream)) == detail:
                    continue
                what = "changed" if (kind, stream) in self._latest else "first set"
                self._latest[kind, stream] = detail
            note = Note(stamp(time), kind, stream, by, what, masks.text(detail), reason)
            if self._selection.holds(time) or (kind == "restore" and self._may_have_lost(time, data)):
                yield note
            elif stream.startswith("run:") or datetime.fromisoformat(time) >= self._selection.since:
                continue
            elif what == "resumed":
                self.at_start.pop((kind, stream), None)
            elif kind in ("policy", "roles", "pause"):
                self.at_start[kind, stream] = note._replace(what=_AT_START)

    def _may_have_lost(self, time: str, data: dict[str, Any]) -> bool:
        """Whether a later restore went back to before the period's end."""
        copy = data.get("backed_up_at") or data.get("since")
        until = self._selection.until
        return datetime.fromisoformat(time) >= until and (not copy or datetime.fromisoformat(copy) < until)

    def _told(self, kind: str, stream: str, data: dict[str, Any], masks: Masks) -> Iterator[tuple[str, str, str]]:
        what = kind.partition(".")[2]
        if kind == "agent.configured":
            settings = data["settings"]
            yield "policy", "set", _policy(data["policy_version"], settings, masks)
            yield "roles", "set", _listed(settings, "owner", "backups", "tools", "delegates_to", "used_by", masks=masks)
        elif kind == "person.configured":
            yield "roles", "set", _listed(data["settings"], "active", "roles", "groups", "away", masks=masks)
        elif kind in SETBACKS:
            lost = "Nothing came after it, the operator said." if data.get("moved") else "What came later is forgotten."
            copy = stamp(data.get("backed_up_at") or data.get("since") or "") or "an unknown time"
            yield "restore", what.replace("_", " "), f"To a copy of {copy}. {lost}"
        elif kind == "log.verification_failed":
            yield "failed_verification", "failed", data["problem"]
        elif kind.startswith("log.key_"):
            after = data.get("leaked_after")
            leak = "" if after is None else f" The old one leaked after {after} entries."
            yield "key", what.removeprefix("key_"), f"The new key is {data['key']}.{leak}"
        elif what in _PAUSES and kind != "undo.requested":
            # A run's copy of its agent's pause, or of the portal's, is no news.
            if (source := data.get("source", stream)) == stream or source.startswith("run:"):
                yield "pause", _PAUSES[what], "" if source == stream else f"With {source}, above it."
        else:
            yield "control", _CONTROLS.get(what, what), _listed(data, "owner", "queue", "instruction", masks=masks)


def _policy(version: str, settings: dict[str, Any], masks: Masks) -> str:
    policy, mode = settings["policy"], "observed only" if settings.get("mode") == "observe" else "enforced"
    said = [f"v{version}, {mode}, {_listed(policy, 'default', 'without', 'arguments', masks=masks)}."]
    said += [_rule(rule, masks) for rule in policy["rules"]]
    if shipped := policy.get("use"):
        left_out = {*policy.get("without", ()), *(rule["name"] for rule in policy["rules"])}
        rules = (f"{rule['name']} ({rule['then']})" for rule in shipped["rules"] if rule["name"] not in left_out)
        said.append(f"From the shipped policy {shipped['name']}, version {shipped['version']}: {', '.join(rules)}.")
    return " ".join(said)


def _rule(rule: dict[str, Any], masks: Masks) -> str:
    terms = (name for name, value in rule.items() if name != "name" and (name, value) != ("quorum", "1"))
    return f"“{rule['name']}”: {_listed(rule, *terms, masks=masks)}."


def _listed(members: dict[str, Any], *names: str, masks: Masks) -> str:
    """Those that are set. A few say most when they are empty."""
    said = []
    for name in names:
        if isinstance(value := members.get(name), dict):
            value = {inner: part for inner, part in value.items() if part not in (None, [])}
        if value or (value is not None and name in _EVEN_IF_EMPTY):
            said.append(f"{name} {value if isinstance(value, str) else masks.json(value)}")
    return ", ".join(said)
