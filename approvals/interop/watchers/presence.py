"""An agent's presence: where each of its open runs stands, also in the format of RFC 3863."""

import re
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

import msgspec
from msgspec import Struct

from approvals import access
from approvals.access import Caller
from approvals.commands import deadlines
from approvals.domain.dormancy.records import SleepType
from approvals.domain.records import Run
from approvals.interop.watchers import summary
from approvals.models.store import stored_state

MOST_RUNS = 100


class PresenceSleep(Struct, kw_only=True):
    type: SleepType
    entered_at: datetime
    wake_by: datetime
    resume_condition: str
    safety_contact: str


class RunPresence(Struct, kw_only=True):
    """`basic` is `open` only while the run is running and live."""

    id: str
    basic: Literal["open", "closed"]
    state: summary.WatchState
    note: str
    intent: str
    dormancy: PresenceSleep | None


class Presence(Struct, kw_only=True):
    """`runs` has at most 100 of the `open_runs`: the lost ones, then the newest."""

    agent: str
    paused: bool
    open_runs: int
    runs: list[RunPresence]


def read(caller: Caller, name: str) -> Presence:
    """Leaves out when each run was last heard from, so that a heartbeat does not change the document."""
    state = stored_state()
    agent = access.agent_for(state, caller, name)
    open_runs = access.visible_runs(state, caller).filter(agent=name, active=True, ending=None)
    open_runs = open_runs.order_by("-lost", "-opened_at", "pk")
    shown = open_runs.filter(id__in=list(open_runs.values_list("id", flat=True)[:MOST_RUNS]))
    deadlines.enforce(shown, MOST_RUNS)
    runs = [_of_run(row.record) for row in shown]
    return Presence(agent=name, paused=agent.paused, open_runs=open_runs.count(), runs=runs)


def _of_run(run: Run) -> RunPresence:
    state, sleep = summary.state_of(run), None
    if run.dormancy:
        sleep = PresenceSleep(
            type=run.dormancy.type,
            entered_at=run.dormancy.entered_at,
            wake_by=run.dormancy.wake_by,
            resume_condition=summary.clipped(run.dormancy.resume_condition),
            safety_contact=run.dormancy.safety_contact,
        )
    return RunPresence(
        id=run.id,
        basic="open" if state == "running" else "closed",
        state=state,
        note=summary.sentence(run),
        intent=summary.clipped(run.declared.intent),
        dormancy=sleep,
    )


MEDIA_TYPE = "application/pidf+xml"
_NAMESPACES = {"xmlns": "urn:ietf:params:xml:ns:pidf", "xmlns:ap": "urn:agentpause:presence:1"}
# XML 1.0 cannot hold these even as character references.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def document(presence: Presence, domain: str) -> bytes:
    root = Element("presence", _NAMESPACES, entity=f"pres:{quote(presence.agent, safe='')}@{domain}")
    for run in presence.runs:
        entry = SubElement(root, "tuple", id=f"run-{run.id}")  # an XML id may not start with a digit
        status = SubElement(entry, "status")
        SubElement(status, "basic").text = run.basic
        _extend(status, {"state": run.state, "dormancy": msgspec.to_builtins(run.dormancy)})
        _extend(entry, {"intent": run.intent})
        SubElement(entry, "note", {"xml:lang": "en"}).text = run.note
    _extend(root, {"paused": str(presence.paused).lower(), "open_runs": str(presence.open_runs)})
    written: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return written.replace(b"\r", b"&#13;")  # a parser would read a bare one as a line feed


def _extend(parent: Element, members: dict[str, Any]) -> None:
    for name, value in members.items():
        if value is None:
            continue
        element = SubElement(parent, "ap:" + name.replace("_", "-"))
        if isinstance(value, dict):
            _extend(element, value)
        else:
            element.text = _FORBIDDEN.sub("\ufffd", value)
