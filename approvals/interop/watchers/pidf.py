"""Presence in the Presence Information Data Format of RFC 3863."""

import re
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

import msgspec

from approvals.interop.watchers.presence import Presence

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
