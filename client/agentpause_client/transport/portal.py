"""Requests to the portal. Every write is safe to send again, so a request is repeated unchanged until answered."""

import itertools
import json
import logging
import random
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from httpx2 import Response

from agentpause_client.drivers import Driver
from agentpause_client.errors import Refused, Unavailable
from agentpause_client.transport.connections import NO_ANSWER, Connections
from agentpause_client.transport.modes import HURRIED_SECONDS, IS_HURRIED, Mode
from agentpause_client.transport.settings import TOKEN_ADVICE, URL_ADVICE
from agentpause_client.values import Json, encode

logger = logging.getLogger("agentpause_client")
TIMEOUT_SECONDS = 15
PAGE_SIZE = 5000
# A blip passes in silence. A wrong port must not, for as long as the patience lasts.
_QUIET_TRIES = 3
_ADVICE = {
    "unauthenticated": f"It is mistyped, revoked, expired or another portal's. {TOKEN_ADVICE}",
    "forbidden": f"A run needs its own agent's token, with the full scope. Is this a person's? {TOKEN_ADVICE}",
    "not_found": "A run is found by its id, not its key. Check AGENTPAUSE_URL, and that the token is its agent's.",
}


@dataclass(frozen=True)
class Reply:
    status: int
    body: Json
    resent: bool


def backoff(tries: int, most: float) -> float:
    """Jittered, so that the agents that one outage stopped do not all return at once."""
    return min(most, 0.1 * 2.0 ** min(tries, 20)) * random.uniform(0.5, 1)


def _over_quota(response: Response) -> str | None:
    """Trying again in a moment would not help."""
    with suppress(ValueError, LookupError, TypeError):
        if (problem := json.loads(response.content))["code"] == "over_quota":
            return str(problem["detail"])
    return None


class Portal:
    # Set by the test kit. A portal that it has replaced once stays replaced, so that late reports follow.
    stand_in: ClassVar["Portal | None"] = None

    def __init__(self, url: str, token: str, patience: float, *, use_proxies: bool = True) -> None:
        self.url = url
        self.connections = Connections(url, token, use_proxies)
        # Its signed word for the latest grant. Sent back, that shows a portal whose data has been rolled back.
        self.seen: str | None = None
        self.mode = Mode(url, token)
        self._patience = patience
        self._target = self
        self._has_answered = False

    @property
    def target(self) -> "Portal":
        """Where requests go."""
        self._target = Portal.stand_in or self._target
        return self._target

    def saw(self, mark: str | None) -> None:
        self.target.seen = mark or self.target.seen

    def decision_page(self, approval: str) -> str:
        return f"{self.target.url}/admin/approvals/{approval}/"

    async def get(self, driver: Driver, path: str, **query: Any) -> Json:
        with_query = f"{path}?{urlencode(query)}" if query else path
        return (await self.target.send(driver, "GET", with_query, query.get("wait", 0))).body

    async def post(self, driver: Driver, path: str, body: Json, *, retry: bool = True) -> Reply:
        return await self.target.send(driver, "POST", path, body.get("wait", 0), retry, content=encode(body))

    async def get_all(self, driver: Driver, path: str, **query: Any) -> list[Json]:
        return await self.read_on(driver, path, await self.get(driver, path, **{"limit": PAGE_SIZE, **query}))

    async def read_on(self, driver: Driver, path: str, page: Json) -> list[Json]:
        """The results of this page of a list, and of all that follow."""
        results: list[Json] = page["results"]
        while page["next"]:
            # Only the link's query is used: behind a proxy its host may be wrong, and the token goes nowhere else.
            page = await self.get(driver, path, **dict(parse_qsl(urlsplit(page["next"]).query)))
            results += page["results"]
        return results

    async def send(
        self, driver: Driver, method: str, path: str, wait: float = 0, retry: bool = True, content: bytes = b""
    ) -> Reply:
        give_up_at, patience = None, self._patience if retry and not IS_HURRIED.get() else 0
        timeout = HURRIED_SECONDS if IS_HURRIED.get() else TIMEOUT_SECONDS + wait
        for tries in itertools.count():
            asked = ""
            try:
                response = await self.connections.request(driver, method, path, content, timeout)
            except NO_ANSWER as error:
                trouble = f"{type(error).__name__}: {error}".removesuffix(": ")
                advice = "Check that it is running, and that AGENTPAUSE_URL has its scheme, host and port."
            else:
                trouble, asked = f"HTTP {response.status_code}", response.headers.get("Retry-After", "")
                advice = "It is overloaded or failing, and its log says why."
                if response.status_code == 429 and (detail := _over_quota(response)):
                    raise Unavailable(f"The portal refuses this agent for now. {detail} Its owner has been told.")
                if response.status_code < 500 and response.status_code not in (408, 429):
                    if (body := self._body(response)) is not None:
                        return Reply(response.status_code, body, resent=tries > 0)
                    advice = "A proxy in front of it is answering in its place."
            problem = f"The portal at {self.url} is not answering ({trouble}). {advice}"
            give_up_at = give_up_at or time.monotonic() + patience
            if (left := give_up_at - time.monotonic()) <= 0:
                break
            if tries == _QUIET_TRIES:
                logger.warning("%s Trying for %.0f more seconds.", problem, left)
            await driver.sleep(min(backoff(tries, 5) + (int(asked) if asked.isdecimal() else 0), left))
        raise Unavailable(f"{problem} It is safe to try again with the same key.")

    def _body(self, response: Response) -> Json | None:
        """None if something else answers where the portal has before, as a proxy may while the portal restarts."""
        status, is_success = response.status_code, response.is_success
        try:
            body = {} if status == 204 else json.loads(response.content)
        except ValueError:
            body = None
        if not isinstance(body, dict) or not (is_success or "code" in body):
            if self._has_answered and status != 413:
                return None
            message = f"{self.url} answered HTTP {status}, but not as a portal does. {URL_ADVICE}"
            raise Refused(message, status=status, code="not_a_portal")
        self._has_answered = True
        if is_success:
            return body
        fields = tuple(error["field"] for error in body.get("errors", ()))
        # The portal's own words for a bad token are about a header that the caller never wrote.
        detail = "The portal does not accept the token." if status == 401 else body.get("detail")
        message = f"{detail} {_ADVICE.get(body['code'], '')}".rstrip()
        raise Refused(message, status=status, code=body["code"], fields=fields, run_status=body.get("run_status"))
