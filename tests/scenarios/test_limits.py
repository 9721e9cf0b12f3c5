"""Each limit takes what is at it, and refuses what is just over it, on a portal whose memory is capped."""

import json
import re
import resource
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest
from websockets.sync.client import connect

from tests.support.api import fresh
from tests.support.portal import Portal
from tests.support.raw import raw_request
from tests.support.team import Team

pytestmark = [
    pytest.mark.slow,
    pytest.mark.one_database,
    pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc."),
]

MIB = 2**20
CAP, MOST_GROWTH = 1536 * MIB, 256 * MIB
HUGE = "x" * (8 * MIB - 1000)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    portal = Portal(tmp_path_factory.mktemp("limits"), "--no-worker")
    # The tests' own settings read a whole journal back after each write.
    portal.env["DJANGO_SETTINGS_MODULE"] = "agentpause.settings"
    try:
        resource.prlimit(portal.start().process.pid, resource.RLIMIT_DATA, (CAP, CAP))
        yield Team(portal)
    finally:
        portal.close()


@pytest.fixture
def team(capped):
    """The test fails if the portal's resident memory ever grows by more than `MOST_GROWTH` during it."""
    process = Path(f"/proc/{capped.portal.process.pid}")

    def peak():
        return int(re.search(r"VmHWM:\s*(\d+) kB", (process / "status").read_text())[1]) * 1024

    (process / "clear_refs").write_text("5")  # brings the peak down to the present
    before = peak()
    yield capped
    assert peak() - before < MOST_GROWTH
    assert "Traceback" not in capped.portal.log


def memo(value):
    return "memos", f'{{"key":"{fresh()}","value":{value}}}'


def opening(**declared):
    return None, json.dumps({"key": fresh(), "intent": "x", **declared})


def to(route, **body):
    return route, json.dumps(body)


def interruption(n=0, **terms):
    return {"name": f"i{n}", "tools": [f"t{n}"], "reason": "r", **terms}


def names(count):
    return [f"n{n}" for n in range(count)]


def sized(total):
    return "x" * (total - 2)


# What is limited: its limit, a request of a given size, and the status and words of the refusal.
LIMITS = {
    "body": (8 * MIB, lambda n: memo(f'"{"x" * (n - 33)}"'), 413, "larger than 8388608"),
    "nesting": (64, lambda n: memo("[" * (n - 1) + "]" * (n - 1)), 400, "64 levels"),
    "values": (500_000, lambda n: memo(f"[{','.join(['1.0'] * (n - 3))}]"), 400, "500000 values"),
    "digits": (4000, lambda n: memo("9" * n), 400, "too many digits"),
    "key": (255, lambda n: opening(key="é" * n), 422, "key: .*255"),
    "text": (100_000, lambda n: opening(intent="é" * n), 422, "intent: .*100000"),
    "input": (MIB, lambda n: opening(input=sized(n)), 422, "input: .*1048576"),
    "context": (MIB, lambda n: to("checkpoint", key="c", context={"a": sized(n - 6)}), 422, "context: .*1048576"),
    "next": (MIB, lambda n: to("checkpoint", key="c", next=sized(n)), 422, "next: .*1048576"),
    "plan": (1000, lambda n: opening(plan=names(n)), 422, "plan: .*1000"),
    "tools": (1000, lambda n: opening(tools=names(n)), 422, "tools: .*1000"),
    "pause points": (1000, lambda n: opening(pause_points=names(n)), 422, "pause_points: .*1000"),
    "globs": (4000, lambda n: opening(tools=["*a" * 100] * 19 + ["?" * (n - 3800)]), 422, "tools: .*4000"),
    "attempts": (10_000, lambda n: to("heartbeat", attempts=names(n)), 422, "attempts: .*10000"),
    "credentials": (1000, lambda n: opening(credentials=names(n)), 422, "credentials: .*1000"),
    "obligations": (100, lambda n: to("checkpoint", key="c", obligations=[{"what": w} for w in names(n)]), 422, "100"),
    "obligation": (2000, lambda n: to("checkpoint", key="c", obligations=[{"what": "x" * n}]), 422, "what: .*2000"),
    "interruptions": (100, lambda n: opening(prohibited_interruptions=[*map(interruption, range(n))]), 422, "100"),
    "its tools": (16, lambda n: opening(prohibited_interruptions=[interruption(tools=names(n))]), 422, "tools: .*16"),
    "its time": (300, lambda n: opening(prohibited_interruptions=[interruption(max_seconds=n)]), 422, "limit is 300"),
    "heartbeat": (3600, lambda n: opening(heartbeat_seconds=n), 422, "limit is 3600"),
    "lease": (3600, lambda n: to("steps", key="k", attempt="a", tool="t", lease_seconds=n), 422, "limit is 3600"),
}


def send(team, route, body):
    return team.agent.request("POST", f"/runs/{team.agent.open().id}/{route}" if route else "/runs", content=body)


@pytest.mark.parametrize("what", LIMITS)
def test_a_limit_takes_what_is_at_it_and_refuses_one_more(team, what):
    limit, request, status, words = LIMITS[what]
    assert send(team, *request(limit)).status_code in (200, 201)
    refusal = send(team, *request(limit + 1)).json()
    assert refusal["status"] == status
    assert re.search(words, refusal["detail"])


def test_a_wait_is_at_most_a_minute(team):
    run = team.agent.open()
    assert run.read(after=0, wait=60)["seq"] == 1
    assert "60" in team.agent.get(f"/runs/{run.id}", 422, wait=60.5)["detail"]
    assert "60" in team.agent.post("/runs/claim", 422, worker="w", wait=61)["detail"]


def test_a_tree_is_at_most_16_deep(team):
    run = team.agent.open()
    for _ in range(15):
        run = run.child()
    assert "at most 16 deep" in team.agent.post("/runs", 422, key="k", intent="x", parent=run.id)["detail"]


FLOODS = {
    "empty lists": lambda: memo(f"[{'[],' * 2_700_000}0]"),
    "fractions": lambda: memo(f"[{'1.0,' * 2_000_000}0]"),
    "empty strings": lambda: memo("[" + '"",' * 2_700_000 + "0]"),
    "one integer": lambda: memo("9" * len(HUGE)),
    "one fraction": lambda: memo("0." + "9" * len(HUGE)),
    "open brackets": lambda: memo("[" * len(HUGE)),
    "wrong items": lambda: opening(tools=[0] * 400_000),
    "unknown fields": lambda: opening(**dict.fromkeys(names(400_000), 0)),
    "wrong flags": lambda: to("recheck", seq=1, credentials=dict.fromkeys(names(400_000), 0)),
    "a wrong choice": lambda: to("finish", outcome=HUGE),
    "a wide range": lambda: opening(tools=["[" + "\x01-\uffff" * 80 + "]"]),
}


@pytest.mark.parametrize("what", FLOODS)
def test_a_body_that_would_swell_gets_a_short_refusal(team, what):
    response = send(team, *FLOODS[what]())
    assert response.status_code in (400, 422)
    assert len(response.content) < 4000


def test_a_hook_that_forgives_bad_json_still_counts_its_values(team):
    body = '{"hook_event_name":"Stop","session_id":"s","more":[%s0]}' % ("[]," * 2_700_000)
    assert "500000 values" in team.agent.request("POST", "/claude/hooks", content=body).json()["detail"]


def test_a_glob_does_not_backtrack(team):
    assert team.agent.open(tools=["*a" * 120 + "b"]).ask("a" * 255)["verdict"] == "denied"


@pytest.fixture(scope="module")
def heavy(capped):
    """A run whose rows, loaded together, would take too much memory. Gives it with the last of its requests."""
    run = capped.agent.open()
    return run, [run.ask("email", {"body": HUGE}, key=f"k{n}", ask=True) for n in range(16)][-1]


@pytest.fixture
def browser(team):
    with httpx2.Client(base_url=f"{team.portal.url}/admin/", trust_env=False, timeout=90) as client:
        csrf = client.get("login/").cookies["agentpause_csrf"]
        form = {"username": team.name("owner"), "password": team.password_for("owner"), "csrfmiddlewaretoken": csrf}
        client.post("login/", data=form)
        yield client


def test_lists_and_sockets_give_huge_rows_one_at_a_time(team, heavy):
    run, _ = heavy
    for path in (f"/runs/{run.id}/steps", f"/runs/{run.id}/journal", "/approvals"):
        page = team.owner.get(path)
        assert (len(page["results"]), bool(page["next"])) == (1, True)
    url, headers = (
        f"ws://127.0.0.1:{team.portal.port}/ws/runs/{run.id}",
        {"Authorization": f"Bearer {team.owner.token}"},
    )
    with connect(
        url, additional_headers=headers, proxy=None, max_size=None, compression=None, close_timeout=0
    ) as reader:
        assert [json.loads(reader.recv(timeout=60))["seq"] for _ in range(4)] == [1, 2, 3, 4]


@pytest.mark.parametrize("path", ["runs/{}/", "inbox/"])
def test_a_page_lists_huge_steps_without_their_arguments(heavy, browser, path):
    page = browser.get(path.format(heavy[0].id))
    assert ("too large to list" in page.text, len(page.content) < MIB) == (True, True)


@pytest.mark.parametrize(
    "args", [{"rows": [0] * 400_000 + ["last"]}, {"text": "a\u200b" * 500_000 + "last"}], ids=["values", "hidden"]
)
def test_a_decision_page_shows_all_of_huge_arguments_in_proportion(team, browser, args):
    held = team.agent.open().ask("email", args, ask=True)
    page = browser.get(f"approvals/{held['approval']}/")
    assert "last" in page.text.partition('id="request"')[2].partition("</section>")[0]
    assert len(page.content) < 10 * MIB


def test_pause_works_while_a_token_opens_sockets_and_requests_that_it_never_reads(team):
    run, token = team.agent.open(), team.agent.token
    run.post("memos", key="large", value=HUGE)
    upgrade = (
        "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
        + "A" * 22
        + "=="
    )
    with ExitStack() as stack:
        for _ in range(100):
            deaf = stack.enter_context(socket.create_connection(("127.0.0.1", team.portal.port)))
            head = f"GET /ws/runs/{run.id} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n{upgrade}"
            deaf.sendall(f"{head}\r\n\r\n".encode())
        unread = [
            stack.enter_context(raw_request(team.portal, token, "GET", f"/runs/{run.id}/memos")) for _ in range(100)
        ]
        assert team.owner.control(run, "pause")["pauses"]
        assert {connection.recv(12) for connection in unread} == {b"HTTP/1.1 200", b"HTTP/1.1 429"}
        url = f"ws://127.0.0.1:{team.portal.port}/ws/runs/{run.id}?after=2"
        with connect(url, additional_headers={"Authorization": f"Bearer {team.owner.token}"}, proxy=None) as reader:
            assert json.loads(reader.recv(timeout=60))["type"] == "pause.requested"
