"""A loopback proxy in front of the test's portal, which loses the requests and answers that it is told to."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

from tests.support.portal import eventually


class Proxy:
    def __init__(self, portal_url):
        self.requests = []
        self.down = False
        self.turned_away = 0
        self.own_pages = 0  # how many of the next requests get the proxy's own 404
        self._losses = {}
        self._delays = {}
        self._http = httpx2.Client(base_url=portal_url, timeout=90, trust_env=False)
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                proxy._relay(self)

            do_GET = do_POST

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def lose_answer(self, route, meanwhile=lambda: None):
        """The next POST to this route reaches the portal, and its answer does not come back."""
        self._losses[route] = meanwhile

    def hold_back(self, route, until):
        """The next request to this route reaches the portal only once `until()` is true."""
        self._delays[route] = until

    def count(self, method, route):
        return self.requests.count((method, route))

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self._http.close()

    def _relay(self, handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        route = handler.path.partition("?")[0].rpartition("/")[2]
        if self.down:
            self.turned_away += 1
            return
        if self.own_pages:
            self.own_pages -= 1
            handler.send_error(404)
            return
        if until := self._delays.pop(route, None):
            eventually(until)
        headers = {"Authorization": handler.headers.get("Authorization", ""), "Content-Type": "application/json"}
        response = self._http.request(handler.command, handler.path, content=body, headers=headers)
        self.requests.append((handler.command, route))
        if handler.command == "POST" and (meanwhile := self._losses.pop(route, None)):
            meanwhile()
            return
        handler.send_response(response.status_code)
        handler.send_header("Content-Length", len(response.content))
        handler.end_headers()
        handler.wfile.write(response.content)
