"""WebSockets. Each checks its caller again before everything it sends, and closes once access is gone."""

import asyncio
from importlib import import_module
from typing import Any
from urllib.parse import parse_qs
from weakref import WeakValueDictionary

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.db import Error
from django.http import HttpRequest, parse_cookie
from django.urls import re_path

from approvals import access, masking
from approvals.access import Caller
from approvals.commands import sessions, tokens
from approvals.commands.wakeups import EVERYTHING
from approvals.domain.refusals import Forbidden, Invalid, Refusal
from approvals.live import topics
from approvals.live.hub import hub
from approvals.models.store import stored_state
from approvals.selectors import sizes
from approvals.shares import Full, Shares
from audit import journal, jsontext

ACCESS_WITHDRAWN = 4403
_TRY_AGAIN = 1013
# The expiry of a session or a token writes no entry, so only the clock reveals it.
_RECHECK_SECONDS = 20
_ENTRIES_AT_ONCE = 200
_SENDING_AT_ONCE = 2  # for each caller, whose slow readers so hold up nobody else's
_sockets = Shares(each=256, in_all=4096)
_turns: WeakValueDictionary[Caller, asyncio.Semaphore] = WeakValueDictionary()
_all_turns = asyncio.Semaphore(16)


class Follower(AsyncWebsocketConsumer):  # type: ignore[misc]
    pace_seconds = 0.0
    _has_more = _is_accepted = False
    _following: asyncio.Task[None] | None = None

    def topics(self) -> list[str]:
        raise NotImplementedError

    def messages(self, caller: Caller, changed: set[str]) -> list[Any]:
        """What to send now. Raises a `Refusal` if the caller may not have it."""
        raise NotImplementedError

    async def connect(self) -> None:
        self._following = asyncio.create_task(self._follow())

    async def disconnect(self, code: int) -> None:
        if self._following:
            self._following.cancel()

    async def _follow(self) -> None:
        try:
            caller = await database_sync_to_async(self._caller)()
            turns = _turns.setdefault(caller, asyncio.Semaphore(_SENDING_AT_ONCE))
            with _sockets.taken(caller), hub.subscribe([topics.ACCESS, *self.topics()]) as subscription:
                changed = {EVERYTHING}
                while True:
                    # Messages are read only when there is room to send them, and are let go straight after.
                    async with turns, _all_turns:
                        await self._send_all(await database_sync_to_async(self._texts)(changed))
                    await asyncio.sleep(self.pace_seconds)
                    changed = await subscription.changes(0 if self._has_more else _RECHECK_SECONDS)
        except Refusal:
            await self.close(ACCESS_WITHDRAWN)
        except Full:
            await self.accept()
            await self.close(_TRY_AGAIN, "Too many sockets are open.")
        except Error:
            await self.close(_TRY_AGAIN)
        except OSError:  # the reader has gone
            return

    async def _send_all(self, texts: list[str]) -> None:
        if not self._is_accepted:
            await self.accept()
            self._is_accepted = True
        for text in texts:
            await self.send(text)

    def _texts(self, changed: set[str]) -> list[str]:
        texts = [*map(jsontext.dumps, self.messages(caller := self._caller(), changed))]
        with masking.scoped(masking.MaskingScope()):
            return [*map(masking.document, texts)] if caller.kind == "person" else texts

    def _caller(self) -> Caller:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        origin = headers.get("origin")
        trusted = origin in settings.CSRF_TRUSTED_ORIGINS or _host_of(origin) == headers.get("host")
        caller = None
        if "authorization" in headers and (origin is None or trusted):
            caller = tokens.from_header(headers["authorization"])
        elif trusted:
            caller = _signed_in(headers.get("cookie", ""))
        if caller is None:
            raise Forbidden("No valid token, and no sign-in from the portal's own pages.")
        return caller


def _host_of(origin: str | None) -> str:
    return (origin or "").partition("://")[2]


def _signed_in(cookie: str) -> Caller | None:
    request = HttpRequest()
    key = parse_cookie(cookie).get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    person = get_user(request)
    admitted = person.is_authenticated and sessions.standing(request.session, person.get_username()) == "admitted"
    return Caller.person(person.get_username()) if admitted else None


class RunJournal(Follower):
    """A run's entries after `?after=SEQ`, each once and in order."""

    _after: int | None = None

    def topics(self) -> list[str]:
        return [f"run:{self._run_id}"]

    @property
    def _run_id(self) -> str:
        return str(self.scope["url_route"]["kwargs"]["run_id"])

    def messages(self, caller: Caller, changed: set[str]) -> list[Any]:
        run = access.run_for(stored_state(), caller, self._run_id)
        if self._after is None:
            asked = parse_qs(self.scope["query_string"].decode("latin-1")).get("after", ["0"])[-1]
            if not (asked.isascii() and asked.isdigit() and len(asked) < 19):
                raise Invalid("after", "Must be a seq.")
            self._after = int(asked)
        entries, self._has_more = sizes.first_page(journal.read(run.stream, self._after), _ENTRIES_AT_ONCE)
        lines = [journal.Line.of(entry) for entry in entries]
        self._after = lines[-1].seq if lines else self._after
        return lines


class Changes(Follower):
    """For the portal's pages: `{"trees": [root ids]}` when runs change, `{"trees": null}` when anything may have.

    The first message is of the second kind, so a page that reconnects catches up.
    """

    pace_seconds = 0.25

    def topics(self) -> list[str]:
        return [topics.ANY_STREAM]

    def messages(self, caller: Caller, changed: set[str]) -> list[Any]:
        run_ids = [topic.removeprefix("run:") for topic in changed if topic.startswith("run:")]
        if changed & {EVERYTHING, topics.ACCESS} or len(run_ids) > 500:
            return [{"trees": None}]
        visible = access.visible_runs(stored_state(), caller).filter(id__in=run_ids)
        trees = sorted(set(visible.values_list("root", flat=True)))
        return [{"trees": trees}] if trees else []


class NoSuchSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    async def connect(self) -> None:
        await self.close()


urlpatterns = [
    re_path(r"^ws/runs/(?P<run_id>[^/]+)/?$", RunJournal.as_asgi()),
    re_path(r"^ws/changes/?$", Changes.as_asgi()),
    re_path(r"", NoSuchSocket.as_asgi()),
]
