"""A Slack on loopback: the Web API over HTTP and Socket Mode over a WebSocket, with the limits that Slack documents."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.api import fresh
from tests.support.portal import eventually

BOT_TOKEN, APP_TOKEN, WORKSPACE = "xoxb-loopback", "xapp-loopback", "T0HOME"


def parts(value):
    """Every object in some blocks."""
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts(inner)


def words(message):
    return "\n".join(part["text"] for part in parts(message["blocks"]) if part.get("type") == "plain_text")


def buttons(message):
    return {part["text"]["text"]: part for part in parts(message["blocks"]) if part.get("type") == "button"}


def _are_valid(blocks):
    texts = [part["text"] for part in parts(blocks) if part.get("type") in ("plain_text", "mrkdwn")]
    options = [option["text"]["text"] for part in parts(blocks) for option in part.get("options", ())]
    values = [part.get("value", "") for part in parts(blocks) if part.get("type") == "button"]
    limited = ((texts, 3000), (options, 75), (values, 2000))
    return len(blocks) <= 50 and all(texts) and all(len(one) <= most for some, most in limited for one in some)


class Slack(ThreadingHTTPServer):
    """`messages` are as they now stand. `failures` are errors to answer the next calls with."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.socket_mode = serve(self._connected, "127.0.0.1", 0, compression=None)
        self.messages, self.private, self.views, self.calls, self.failures = [], [], {}, [], []
        self.sockets, self.acknowledged = [], {}
        self.scopes = "chat:write,commands"
        self._numbers = count(1)

    @property
    def variables(self):
        given = {"BOT_TOKEN": BOT_TOKEN, "APP_TOKEN": APP_TOKEN, "API_URL": f"{self.url}/api/"}
        return {f"AGENTPAUSE_SLACK_{name}": value for name, value in given.items()}

    def to(self, conversation):
        return [message for message in self.messages if message["to"] == conversation]

    def send(self, payload, node=0):
        """Over a connection of Socket Mode. Returns what its acknowledgement holds."""
        kind, envelope = "slash_commands" if "command" in payload else "interactive", fresh()
        sent = {"envelope_id": envelope, "type": kind, "payload": payload, "accepts_response_payload": True}
        self.sockets[node].send(json.dumps(sent))
        return eventually(lambda: self.acknowledged.get(envelope)).get("payload")

    def answer(self, method, token, given):
        self.calls.append(method)
        if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
            return {"error": "invalid_auth"}
        if self.failures:
            return {"error": self.failures.pop(0)}
        if not _are_valid(given.get("view", given).get("blocks", [])):
            return {"error": "invalid_blocks"}
        match method:
            case "auth.test":
                return {"team": "Home", "team_id": WORKSPACE, "user": "agentpause", "user_id": "U0BOT"}
            case "apps.connections.open":
                return {"url": f"ws://127.0.0.1:{self.socket_mode.socket.getsockname()[1]}/link?ticket={fresh()}"}
            case "chat.postMessage":
                to = given["channel"]
                where = {"channel": f"D{to}" if to[0] == "U" else to, "ts": f"1800000000.{next(self._numbers):06}"}
                self.messages.append({**given, **where, "to": to})
                return where
            case "chat.update":
                found = [one for one in self.messages if (one["channel"], one["ts"]) == (given["channel"], given["ts"])]
                return found[0].update(given) or {} if found else {"error": "message_not_found"}
            case "chat.postEphemeral":
                return self.private.append((given["user"], words(given))) or {}
            case "views.open":
                if given["trigger_id"] in self.views:
                    return {"error": "exchanged_trigger_id"}
                self.views[given["trigger_id"]] = given["view"]
                return {}
        return {"error": "unknown_method"}

    def _connected(self, socket):
        socket.send(json.dumps({"type": "hello", "num_connections": len(self.sockets) + 1}))
        self.sockets.append(socket)
        with suppress(ConnectionClosed):
            for acknowledgement in map(json.loads, socket):
                self.acknowledged[acknowledgement["envelope_id"]] = acknowledgement
        self.sockets.remove(socket)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        given = json.loads(body) if body.startswith("{") else dict(parse_qsl(body))
        _, area, name = self.path.partition("?")[0].split("/")
        if area == "respond":
            answer = self.server.private.append((name, words(given))) or {}
        else:
            answer = self.server.answer(name, self.headers.get("Authorization", "").removeprefix("Bearer "), given)
        content = json.dumps({"ok": "error" not in answer, **answer}).encode()
        is_limited = answer.get("error") == "ratelimited"
        self.send_response(429 if is_limited else 200)
        if is_limited:
            self.send_header("Retry-After", "30")
        self.send_header("Content-Type", "application/json; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("x-oauth-scopes", self.server.scopes)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class User:
    """Someone at Slack. `send` takes a payload to the portal, and returns its acknowledgement's."""

    def __init__(self, slack, send, user_id, workspace=WORKSPACE, home=None):
        self.slack, self.id, self.workspace, self._send = slack, user_id, workspace, send
        self._who = {"team": {"id": workspace}, "user": {"id": user_id, "team_id": home or workspace}}
        self.last = None

    @property
    def messages(self):
        return self.slack.to(self.id)

    @property
    def told(self):
        return [said for user, said in self.slack.private if user == self.id]

    def send(self, payload):
        self.last = {"trigger_id": fresh(), **payload}
        return self._send(self.last)

    def command(self, text):
        where = {"channel_id": "C0ELSEWHERE", "response_url": f"{self.slack.url}/respond/{self.id}"}
        self.send({"command": "/agentpause", "text": text, "team_id": self.workspace, "user_id": self.id, **where})

    def tap(self, message, label, **changed):
        """Returns the dialog that it has opened by now, if any."""
        where = {"channel": {"id": message["channel"]}, "container": {"type": "message", "message_ts": message["ts"]}}
        self.send({"type": "block_actions", **self._who, **where, "actions": [{**buttons(message)[label], **changed}]})
        return self.slack.views.get(self.last["trigger_id"])

    def submit(self, view, **entered):
        """Takes the text, or the label of the option, for each block."""
        values = {}
        for block in (block for block in view["blocks"] if block["type"] == "input"):
            element, given = block["element"], entered.get(block["block_id"])
            options = {option["text"]["text"]: option for option in element.get("options", ())}
            typed = "selected_date" if element["type"] == "datepicker" else "value"
            state = {"selected_option": given and options[given]} if options else {typed: given}
            values[block["block_id"]] = {element["action_id"]: {"type": element["type"], **state}}
        return self.send({"type": "view_submission", **self._who, "view": {**view, "state": {"values": values}}})


@contextmanager
def loopback_slack():
    with Slack() as slack:
        threading.Thread(target=slack.serve_forever, args=[0.02], daemon=True).start()
        threading.Thread(target=slack.socket_mode.serve_forever, daemon=True).start()
        try:
            yield slack
        finally:
            slack.socket_mode.shutdown()
            slack.shutdown()
