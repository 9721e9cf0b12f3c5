"""The proxy before the web nodes. It keeps every write that a node acknowledged, and drops answers when told to."""

import json
import random
import re
import socket
import time
from contextlib import ExitStack
from dataclasses import dataclass

from tests.faults.loopback import Listener, Trap

_LENGTH = re.compile(rb"^content-length: *(\d+)", re.IGNORECASE | re.MULTILINE)
_KINDS = {"agents": "agent", "grants": "grant", "pause": "portal", "resume": "portal"}


@dataclass(frozen=True)
class Acknowledgement:
    path: str
    request: dict
    answer: dict
    sent_at: float
    answered_at: float

    @property
    def route(self):
        return self.path.rpartition("/")[2]

    @property
    def kind(self):
        """Of the stream that it wrote to."""
        return _KINDS.get(self.path.split("/")[3], "run")

    @property
    def subject(self):
        """The name of that stream: a run's or a grant's id, an agent's name, or "all"."""
        named = "all" if self.kind == "portal" else self.path.split("/")[-2]
        return self.answer.get("run") or self.answer.get("id") or named


class Balancer(Listener):
    def __init__(self, ports):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.acknowledgements = []
        self.claimed, self.ended = set(), set()
        self.first_asked = {}  # when each attempt at a step first came by, answered or not
        self.server_errors = []
        self.trap = Trap()
        self._ports = ports

    def converse(self, line):
        with ExitStack() as stack:
            reader, nodes = stack.enter_context(line.makefile("rb")), {}
            while request := read_message(reader):
                node, answers = self._choose(nodes, stack)
                sent_at = time.monotonic()
                if request[0].startswith(b"POST") and request[0].split()[1].endswith(b"/steps"):
                    self.first_asked.setdefault(json.loads(request[1])["attempt"], sent_at)
                node.sendall(b"".join(request))
                if not (answer := read_message(answers)) or not self._passes(request, answer, sent_at):
                    return
                line.sendall(b"".join(answer))

    def _choose(self, nodes, stack):
        """Each request goes to either node, so that nothing can depend on meeting the same one again."""
        for port in random.sample(self._ports, len(self._ports)):
            if port not in nodes:
                try:
                    node = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
                except ConnectionRefusedError:
                    continue
                nodes[port] = node, stack.enter_context(node.makefile("rb"))
            return nodes[port]
        raise ConnectionRefusedError

    def _passes(self, request, answer, sent_at):
        method, path = request[0].decode().split()[:2]
        status = int(answer[0].split()[1])
        if status >= 500 and (status != 503 or b"retry-after:" not in answer[0].lower()):
            self.server_errors.append(f"{method} {path} got {status}")
        if method != "POST" or status not in (200, 201):
            return True
        kept = Acknowledgement(path, json.loads(request[1]), json.loads(answer[1]), sent_at, time.monotonic())
        self.acknowledgements.append(kept)
        if kept.route in ("claim", "finish", "abort"):
            (self.claimed if kept.route == "claim" else self.ended).add(kept.subject)
        return not self.trap.springs(kept.route)


def read_message(reader):
    """A message's head and body, or None if the other end has gone."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        if not (line := reader.readline()):
            return None
        head += line
    length = int(found[1]) if (found := _LENGTH.search(head)) else 0
    body = reader.read(length)
    return (head, body) if len(body) == length else None
