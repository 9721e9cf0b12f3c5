"""`agentpause-hook run`, as a host runs it. The real hosts are in tests/integrations/test_hosts.py."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.api import Run, fresh
from tests.support.portal import free_port

pytestmark = pytest.mark.one_database
GOES = ("{}\n", 0)


@pytest.fixture
def front(laptop, live_team):
    """A proxy before the portal, which the laptop uses. Set `fault` to a status, headers and a body, or to "hang"."""
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.tokens.append(self.headers["Authorization"])
            if server.fault == "hang":
                over.wait()
                return
            if not (answer := server.fault):
                real = live_team.portal.send("POST", self.path, content=body, headers=dict(self.headers))
                answer = real.status_code, {k: v for k, v in real.headers.items() if "agentpause" in k}, real.content
            self.send_response(answer[0])
            for header in answer[1].items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer[2])

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.fault, server.tokens, server.url = None, [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    laptop.use(server.url, live_team.agent.token)
    yield server
    over.set()
    server.shutdown()
    server.server_close()


def denial(result):
    said, status = result
    assert (status, said.startswith("agentpause: Not run.")) == (2, True), said
    return said


def the_run(team):
    return Run(team.agent, team.agent.get("/runs")["results"][0]["id"])


def test_whatever_answers_in_the_portals_place_a_call_is_denied(laptop, front):
    assert laptop.call() == GOES
    for fault, why in [
        ((500, {}, b"{}"), "answered 500"),
        ((401, {}, b"{}"), "refused the token"),
        ((422, {}, b'{"detail": "Too long"}'), "Too long"),
        ((200, {}, b"<p>Sign in</p>"), "not as a portal does"),
        ((200, {}, b"{}"), "as a portal does"),
        ((307, {"Location": f"{front.url}/elsewhere"}, b""), "answered 307"),
    ]:
        front.fault = fault
        assert why in denial(laptop.call())
    assert len(front.tokens) == 7


@pytest.mark.slow
def test_a_portal_that_hangs_gets_a_denial_or_while_observing_is_left_behind(laptop, front, live_team):
    front.fault = "hang"
    denial(laptop.call())
    live_team.configure(mode="observe")
    front.fault = None
    assert laptop.call() == GOES
    front.fault = "hang"
    assert laptop.call() == GOES


def test_a_bad_event_or_bad_settings_deny_a_call_and_block_nothing_else(laptop):
    assert "not signed in" in denial(laptop.call())
    said, status = laptop.fire("Stop")
    assert (status, "systemMessage" in said) == (0, True)
    assert "JSONDecodeError" in denial(laptop.run("run", "codex", stdin="{"))
    laptop.remember("", "").write_text("[")
    assert "is damaged" in denial(laptop.call())
    laptop.use("portal.example.com", "token")
    assert "not a portal's address" in denial(laptop.call())
    laptop.use(f"http://127.0.0.1:{free_port()}/\r\n", "token ")
    assert "did not answer" in denial(laptop.call())


def test_a_token_goes_only_to_its_own_portal_and_the_environment_cannot_change_a_pinned_one(laptop, front, live_team):
    laptop.remember(live_team.portal.url, live_team.agent.token)
    laptop.use(front.url, "")
    assert "You are signed in to" in denial(laptop.call())
    laptop.use(front.url, "another")
    assert laptop.call("ls", "--url", live_team.portal.url) == GOES
    assert front.tokens == []


def test_an_outage_stops_an_observed_agent_only_if_a_person_had_stopped_it(laptop, front, live_team):
    def in_an_outage():
        front.fault = (503, {}, b"")
        result, front.fault = laptop.call(), None
        return result

    live_team.configure(mode="observe")
    denial(in_an_outage())  # it has not been told yet
    assert laptop.call() == in_an_outage() == GOES

    live_team.owner.control(the_run(live_team), "pause")
    assert "is paused" in laptop.call()[0]
    denial(in_an_outage())
    live_team.owner.control(the_run(live_team), "resume")
    assert laptop.call() == in_an_outage() == GOES

    front.fault = (401, {}, b"{}")
    denial(laptop.call())
    denial(in_an_outage())
    assert laptop.call() == in_an_outage() == GOES

    live_team.configure(mode="enforce")
    assert laptop.fire("UserPromptSubmit", prompt="Go on") == GOES
    denial(in_an_outage())


@pytest.mark.slow
def test_an_approval_does_not_cover_a_link_that_has_been_moved(laptop, front, live_team):
    def held():
        result = laptop.call("rm -r build/")
        laptop.fire("UserPromptSubmit", prompt="Go on")
        return "Held, not run" in result[0]

    def link(target):
        (laptop.project / "build").unlink(missing_ok=True)
        (laptop.project / "build").symlink_to(target)

    live_team.set_rules(default="ask")
    link("out")
    assert held()
    live_team.owner.decide(live_team.agent.get("/approvals")["results"][0]["token"], "approve")
    link(laptop.home)
    assert held()
    link("out")
    assert not held()


@pytest.mark.slow
def test_a_result_too_large_to_send_is_still_reported(laptop, front, live_team):
    call = {"tool_use_id": fresh(), "tool_name": "Bash", "tool_input": {"command": "cat log"}}
    laptop.fire("PreToolUse", **call)
    assert laptop.fire("PostToolUse", **call, tool_response="x" * 12_000_000) == GOES
    assert [step["state"] for step in the_run(live_team).steps().values()] == ["done"]


def test_it_starts_without_the_client_or_what_only_setting_up_needs():
    program = "import sys, agentpause_hook.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {"agentpause_client", "httpx2", "asyncio", "webbrowser", "tomllib"}.isdisjoint(loaded)


def test_a_search_that_would_print_a_credential_is_denied_with_a_way_round(laptop, live_team):
    live_team.configure(policy={"use": "coding"})
    laptop.use(live_team.portal.url, live_team.agent.token)
    assert laptop.call("grep -rn KEY .") == GOES
    (laptop.project / ".env").touch()
    assert "Use git grep" in laptop.call("grep -rn KEY .")[0]
    assert laptop.call("grep -rn KEY . --include=*.py") == GOES
