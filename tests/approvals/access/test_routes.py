"""Every route, admin action and socket, as each kind of caller and as nobody."""

import re

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.contrib import admin
from django.urls import URLResolver, get_resolver

from agentpause.asgi import application
from approvals.admin import actions
from tests.approvals.access.expectations import EVERYONE, NOBODY, PEOPLE, SEES_RUN
from tests.approvals.access.scene import PRIVATE, filled
from tests.approvals.access.table import ROUTES, SOCKETS
from tests.approvals.access.walks import WALKS


def patterns(resolver, above=""):
    for entry in resolver.url_patterns:
        pattern = above + str(entry.pattern)
        yield from patterns(entry, pattern) if isinstance(entry, URLResolver) else [pattern]


def listed_as(pattern):
    """A trailing slash is optional in the API. Both spellings are walked, with one expectation."""
    return pattern.removesuffix("/") if pattern.startswith("api/v1/") else pattern


PATTERNS = sorted(set(patterns(get_resolver())))
SOCKET_PATTERNS = [str(route.pattern) for route in application.application_mapping["websocket"].routes]


def test_the_table_has_no_route_that_is_gone():
    assert set(ROUTES) - set(map(listed_as, PATTERNS)) == set()
    assert set(SOCKETS) - set(SOCKET_PATTERNS) == set()


def test_the_only_admin_actions_are_those_that_lead_to_a_page():
    """An action shares the route of its model's list, where the walk would never choose it."""
    assert [options.actions for options in admin.site._registry.values() if options.actions] == [actions.ACTIONS]


def test_every_route_is_in_the_table():
    assert set(map(listed_as, PATTERNS)) - set(ROUTES) == set(), "Say who may use it, in tests/approvals/access/table/."


def tiered(pattern):
    """Drawing every page for every role is slow, and so is walking the API's second spelling."""
    is_slow = pattern.startswith("admin/") or listed_as(pattern) != pattern
    return pytest.param(pattern, marks=[pytest.mark.slow] * is_slow)


@pytest.mark.one_database
@pytest.mark.parametrize("pattern", [tiered(pattern) for pattern in PATTERNS])
def test_a_route_admits_exactly_those_in_the_table(scene, pattern):
    route = ROUTES[listed_as(pattern)]
    things = {**scene.things, **((route.given and route.given(scene)) or {})}
    arguments = {**things, **filled(route.at, things)}
    path = getattr(route, "path", None) or re.sub(r"<(?:\w+:)?(\w+)>", lambda name: str(arguments[name[1]]), pattern)
    assert list(WALKS[type(route)](scene, route, f"/{path}?{filled(route.query, things)}", things)) == []


@pytest.mark.parametrize("path", ["/api/v1/runs", "/api/v1/approvals", "/api/v1/escalations", "/admin/runs/"])
def test_a_list_holds_the_run_for_exactly_those_who_may_see_it(scene, path):
    door, callers = ("api", EVERYONE) if path.startswith("/api/") else ("pages", PEOPLE)
    assert {who for who in callers if scene.run.id in scene.ask(who, door, "GET", path).text} == SEES_RUN & callers


@async_to_sync
async def first_message(path, headers):
    """None if the socket is refused."""
    headers = [(name.lower().encode(), value.encode()) for name, value in {"Host": "localhost", **headers}.items()]
    scope = {"type": "websocket", "path": f"/{path}", "query_string": b"", "headers": headers}
    socket = ApplicationCommunicator(application, scope)
    await socket.send_input({"type": "websocket.connect"})
    accepted = (await socket.receive_output(60))["type"] == "websocket.accept"
    message = (await socket.receive_output(60))["text"] if accepted else None
    await socket.send_input({"type": "websocket.disconnect", "code": 1000})
    await socket.wait(60)
    return message


@pytest.mark.parametrize("pattern", SOCKET_PATTERNS)
def test_a_socket_admits_exactly_those_in_the_table(scene, pattern, monkeypatch):
    assert pattern in SOCKETS, "Say who may use this socket, in tests/approvals/access/table/."
    monkeypatch.setattr("channels.db.close_old_connections", lambda: None)  # the scene is in an open transaction
    path, opens = filled(SOCKETS[pattern].path, scene.things), SOCKETS[pattern].opens
    for door, callers, origin, admitted in (
        ("api", EVERYONE, {}, opens),
        ("pages", PEOPLE, {"Origin": "http://localhost"}, opens & PEOPLE),
        ("pages", PEOPLE, {"Origin": "http://elsewhere.example"}, set()),
    ):
        # A socket takes a token or a session, so it has no wrong door.
        tried = callers | NOBODY - {"wrong door"}
        heard = {who: first_message(path, {**scene.credentials(who, door), **origin}) for who in tried}
        assert {who for who, message in heard.items() if message} == admitted
        assert {who for who, message in heard.items() if PRIVATE in (message or "")} <= SEES_RUN
