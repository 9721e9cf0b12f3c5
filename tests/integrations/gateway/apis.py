"""Stand-ins for Stripe, GitHub and an API of any kind, on one loopback port. They keep all that they are sent."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

KEY = "sk_test_real/key+0123456789"


class Apis:
    def __init__(self):
        self.requests, self.refunds, self.scripts = [], [], []
        self._by_key, self._lock = {}, threading.Lock()
        apis = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, wbufsize = "HTTP/1.1", -1

            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = SimpleNamespace(method=self.command, target=self.path, headers=self.headers, body=body)
                if not (reply := apis._answer(request)):
                    self.close_connection = True
                    return
                status, content, headers = reply
                content = content if isinstance(content, bytes) else json.dumps(content).encode()
                content = gzip.compress(content) if headers.get("Content-Encoding") == "gzip" else content
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", len(content))
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

            def log_message(self, *line):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *hung_up: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def then(self, script):
        """`script(usual)` answers the next request. `usual()` has the effect. None drops the connection."""
        self.scripts.append(script)

    def refunded(self, charge):
        return [refund["amount"] for refund in self.refunds if refund["charge"] == charge]

    def _answer(self, request):
        self.requests.append(request)
        if request.headers["Authorization"] != f"Bearer {KEY}":
            return 401, {"error": {"message": "Invalid API Key provided"}}, {}
        api = {"stripe": self._stripe, "github": self._github}.get(
            request.target.split("/")[1], lambda _: (200, {}, {})
        )
        return (self.scripts.pop(0) if self.scripts else lambda usual: usual())(lambda: api(request))

    def _stripe(self, request):
        if request.method == "GET":
            return 200, {"object": "list", "data": self.refunds[-1:], "has_more": False, "url": "/v1/refunds"}, {}
        if request.target != "/stripe/v1/refunds":
            return 200, {"id": "any_1"}, {}
        fields, key = dict(parse_qsl(request.body.decode())), request.headers["Idempotency-Key"]
        if not fields.get("charge", "").startswith("ch_"):
            return 400, {"error": {"type": "invalid_request_error", "message": "No such charge"}}, {}
        with self._lock:
            if key not in self._by_key:
                refund = {"id": f"re_{len(self.refunds)}", "object": "refund", "charge": fields["charge"]}
                self.refunds.append(
                    self._by_key.setdefault(key, {**refund, "amount": int(fields.get("amount", 50000))})
                )
        return 200, self._by_key[key], {}

    def _github(self, request):
        repo, parts = f"{self.url}/github/repos/acme/shop", urlsplit(request.target)

        def pull(number):
            links = {"url": f"{repo}/pulls/{number}", "issue_url": f"{repo}/issues/{number}"}
            return {"number": number, "body": f'See "{repo}"', **links}

        match request.method, parts.path.removeprefix("/github/repos/acme/shop").split("/")[1:]:
            case "GET", []:
                return 200, {"url": repo, "full_name": "acme/shop"}, {}
            case "GET", ["pulls"] if "page=2" in parts.query:
                return 200, [pull(2)], {}
            case "GET", ["pulls"]:
                return 200, [pull(1)], {"Link": f'<{repo}/pulls?state=open&page=2>; rel="next"'}
            case "PUT", ["pulls", _, "merge"]:
                return 200, {"merged": True, "sha": "abc"}, {}
        return 201 if request.method == "POST" else 200, pull(7), {}
