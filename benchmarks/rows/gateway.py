"""What the HTTP gateway adds to a call that policy allows."""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.backstage import AGENT, ALLOWED, Backstage
from benchmarks.cpu import Meter
from benchmarks.findings import Finding, Sample, Target, require
from benchmarks.rest import Rest
from benchmarks.stage import Stage

ADDED = "Added"
_WARM_UP = 10
_THINKING_SECONDS = 0.02
_ROUTES = {"pay": {"route": "POST /payments"}, "look_up": {"route": "GET /payments/{order}"}}


class _Api(BaseHTTPRequestHandler):
    protocol_version, wbufsize = "HTTP/1.1", -1

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", "12")
        self.end_headers()
        self.wfile.write(b'{"id": "p1"}')

    do_GET = do_POST

    def log_message(self, format: str, *args: object) -> None:
        pass


def measure(stage: Stage) -> Iterator[Finding]:
    (portal, backstage), sizes, orders = stage.new_portal, stage.sizes, itertools.count()
    with ThreadingHTTPServer(("127.0.0.1", 0), _Api) as api, _gateway(stage, api.server_port) as (pid, port):
        threading.Thread(target=api.serve_forever, daemon=True).start()
        direct, governed = (
            Rest(api.server_port, {}),
            Rest.bearing(port, backstage.call(Backstage.token, AGENT, "gateway")),
        )

        def timed(way: Rest, writes: bool, rest: float) -> float:
            time.sleep(rest)
            order, started = next(orders), time.perf_counter()
            if writes:
                way.send("POST", "/payments", json.dumps({"order": order, "amount": ALLOWED}).encode())
            else:
                way.send("GET", f"/payments/{order}")
            return time.perf_counter() - started

        def sample(writes: bool, rest: float, count: int) -> Sample:
            alone, meter = (
                Sample.of([timed(direct, writes, rest) for _ in range(count)]),
                Meter(stage.around(portal, pid)),
            )
            found = Sample.of([timed(governed, writes, rest) for _ in range(count)], meter.per(count))
            return Sample(found.value - alone.value, found.cpu, {"without the gateway, ms": alone.value}, found.timings)

        sample(True, 0, _WARM_UP)
        kinds = {
            "write": (True, _THINKING_SECONDS),
            "read": (False, _THINKING_SECONDS),
            "write, back to back": (True, 0),
        }
        for name, kind in kinds.items():
            samples = [sample(*kind, sizes.timed_steps) for _ in range(sizes.repetitions)]
            yield Finding(
                f"An allowed {name} through the gateway, ms", {ADDED: samples}, Target(ADDED, (), "under", 20)
            )
        api.shutdown()
    done = portal.database.value(
        "SELECT count(*) FROM approvals_step s JOIN approvals_run r ON s.run_id = r.id "
        "WHERE s.state = 'done' AND substr(r.key, 1, 18) = 'conversation:http:'"
    )
    require(done == next(orders) // 2, f"The portal has only {done} of the gateway's calls as done.")


@contextmanager
def _gateway(stage: Stage, api_port: int) -> Iterator[tuple[int, int]]:
    """Its process and its port."""
    upstream = {"api": f"http://127.0.0.1:{api_port}", "port": 0, "agents": [AGENT], "mapping": {"routes": _ROUTES}}
    upstream["headers"] = {"Authorization": "Bearer ${KEY}"}
    file = stage.directory / "gateway.json"
    file.write_text(json.dumps({"agents": {AGENT: "${TOKEN}"}, "upstreams": {"payments": upstream}}))
    url = f"http://127.0.0.1:{stage.portal.port}"
    env = {**os.environ, "AGENTPAUSE_URL": url, "TOKEN": stage.portal.agent_tokens[0], "KEY": "not-a-real-key"}
    command = [sys.executable, "-m", "agentpause_client.gateway", "--config", str(file)]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = process.stderr.readline() if process.stderr else ""
            require(said.startswith("payments is at"), f"The gateway did not start: {said}")
            yield process.pid, int(said.rpartition(":")[2])
        finally:
            process.terminate()
