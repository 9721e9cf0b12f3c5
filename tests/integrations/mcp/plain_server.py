"""A 2025-11-25 server with no SDK, which sends what SDKs would not. It serves HTTP if given a port."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

OBJECT = {"type": "object"}
TOOLS = [
    {"name": "untyped", "inputSchema": {}},
    {"name": "lists", "inputSchema": OBJECT, "outputSchema": {"type": "array"}},
    {"name": "broken", "inputSchema": "none"},
    *({"name": name, "inputSchema": OBJECT} for name in ("cut", "roots", "turn_away")),
]
roots = []


def answer(request):
    name = request.get("params", {}).get("name")
    text = {"cut": "Sorry \ud83d, \U0001f600 \\ud83d", "roots": json.dumps(roots)}.get(name, "Done")
    result = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "plain", "version": "1"},
        },
        "tools/list": {"tools": TOOLS},
        "tools/call": {"content": [{"type": "text", "text": text}]},
    }.get(request["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply})


def serve_stdio():
    """As a filesystem server does, it asks for roots at the start and when they change, if its client has any."""
    has_roots = False
    for message in map(json.loads, sys.stdin):
        method = message.get("method")
        if method == "initialize":
            has_roots = "roots" in message["params"]["capabilities"]
        if method is None:
            roots[:] = [root["uri"] for root in message["result"]["roots"]]
        elif "id" in message:
            if method == "tools/call":
                print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
            print(answer(message), flush=True)
        elif has_roots and method in ("notifications/initialized", "notifications/roots/list_changed"):
            print(json.dumps({"jsonrpc": "2.0", "id": "roots", "method": "roots/list"}), flush=True)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = (200, answer(request).encode()) if "id" in request else (202, b"")
        if request.get("params", {}).get("name") == "turn_away":
            status = int(Path(request["params"]["arguments"]["status"]).read_text())
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body if status == 200 else b"")

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever() if sys.argv[1:] else serve_stdio()
