"""The HTTP API behind the gateway. Only it gets the credential, and no answer leaves here with that in it."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

import httpx2

from agentpause_client.adapters.core import Failed
from agentpause_client.execution.scope import Step
from agentpause_client.gateway.api import requests
from agentpause_client.gateway.config import ApiSettings
from agentpause_client.gateway.outcomes import UpstreamDown
from agentpause_client.gateway.validation import Misfit, Uncheckable
from agentpause_client.holds import OutcomeUnknown
from agentpause_client.values import Json, encode

MOST_RESPONSE_BYTES = 32 * 2**20
CONNECT_SECONDS = 10
# Shorter than servers keep one, since a write on a connection that has just been closed would be in doubt.
_IDLE_CONNECTION_SECONDS = 1.5
_MARGIN = timedelta(minutes=10)
_TURNED_AWAY = {401: "does not accept the gateway's credentials", 429: "has had too many calls"}
_NOT_RELAYED = re.compile(
    r"connection|keep-alive|transfer-encoding|trailer|upgrade|date|alt-svc|strict-transport-security|set-cookie2?|"
    r"content-(length|encoding|md5|digest)|.*-authenticate|authentication-info|.*authorization|access-control-.*"
)


class NoAnswer(Exception):
    """The request may have been carried out."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str]
    body: bytes

    def stored(self) -> Json:
        """As JSON where it is that, so that people can read it and masking can see its fields."""
        kept: Json = {"status": self.status, "headers": self.headers}
        with suppress(ValueError, RecursionError):
            if "json" in self.headers.get("content-type", ""):
                return {**kept, "json": json.loads(self.body)}
        try:
            return {**kept, "body": self.body.decode()}
        except UnicodeDecodeError:
            return {**kept, "body": self.body}

    @classmethod
    def of_stored(cls, result: object) -> Self:
        """A person who settles a step gives only the body."""
        match result:
            case {"status": int(status), "headers": dict(headers), "json": document}:
                return cls(status, headers, json.dumps(document).encode())
            case {"status": int(status), "headers": dict(headers), "body": str() | bytes() as body}:
                return cls(status, headers, body.encode() if isinstance(body, str) else body)
        return cls(200, {"content-type": "application/json"}, encode(result))


class Upstream:
    def __init__(self, settings: ApiSettings) -> None:
        self.settings = settings
        self._http = httpx2.AsyncClient(
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=_IDLE_CONNECTION_SECONDS)
        )
        self._clean = settings.scrubber().of_bytes

    async def exchange(self, request: requests.Written, headers: dict[str, str]) -> Reply:
        """Raises UpstreamDown if nothing was sent. It follows no redirect, and keeps no cookie."""
        sent = httpx2.Headers({"User-Agent": "agentpause-gateway", "Accept-Encoding": "identity"})
        for more in (headers, request.headers, self.settings.headers):
            sent.update(more)
        limits = httpx2.Timeout(self.settings.timeout, connect=CONNECT_SECONDS).as_dict()
        url, body = self.settings.api + request.target, bytearray()
        try:
            outgoing = httpx2.Request(
                request.method, url, headers=sent, content=request.body, extensions={"timeout": limits}
            )
        except httpx2.InvalidURL:
            raise Failed("It was not sent, since its URL is too long.") from None
        try:
            response = await self._http.send(outgoing, stream=True)
            try:
                async with asyncio.timeout(self.settings.timeout):
                    async for piece in response.aiter_bytes():
                        body += piece
                        if len(body) > MOST_RESPONSE_BYTES:
                            raise NoAnswer(f"The answer is larger than {MOST_RESPONSE_BYTES // 2**20} MB.")
            finally:
                await response.aclose()
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
            raise UpstreamDown from None
        except (httpx2.HTTPError, TimeoutError) as error:  # whose message may quote what the upstream sent
            raise NoAnswer(f"No whole answer came: {type(error).__name__}.") from None
        if not set(response.headers.get_list("content-encoding", split_commas=True)) <= {"identity", "gzip", "deflate"}:
            raise NoAnswer("The answer is in an encoding that was not asked for, and may hide the credential.")
        relayed: dict[str, str] = {}
        for raw_name, raw_value in response.headers.raw:
            if not (_NOT_RELAYED.fullmatch(name := raw_name.decode().lower()) or self._clean(raw_name) != raw_name):
                value = self._clean(raw_value).decode("latin-1")
                relayed[name] = f"{relayed[name]}, {value}" if name in relayed else value
        return Reply(response.status_code, relayed, self._clean(bytes(body)))

    async def close(self) -> None:
        await self._http.aclose()


@dataclass
class RequestErrand:
    upstream: Upstream
    asked: requests.Asked
    reply: Reply | None = None  # if it was sent, and answered

    async def prepare(self) -> bool:
        return self.asked.only_reads

    async def confirm(self, step: Step) -> None:
        """The portal grants a write in doubt again, but by now the API may have forgotten its key."""
        terms = None if self.asked.only_reads else self.upstream.settings.mapping.idempotency
        if (
            terms
            and step.in_doubt_since
            and datetime.now(UTC) - step.in_doubt_since > timedelta(hours=terms.hours) - _MARGIN
        ):
            raise OutcomeUnknown("It is too late to send it again.", run=step.run, key=step.key)

    async def send(self, args: Json, step: Step) -> Json:
        mapping, headers = self.upstream.settings.mapping, dict(self.asked.headers)
        try:
            request = requests.write(mapping, self.asked, args)
        except (ValueError, Misfit, Uncheckable) as fault:
            raise Failed(f"It was not sent as granted: {fault}") from None
        if mapping.idempotency and not self.asked.only_reads:
            headers[mapping.idempotency.header] = step.idempotency_key
        if step.grant:
            headers["AgentPause-Grant"] = step.grant
        reply = self.reply = await self.upstream.exchange(request, headers)
        if why := _TURNED_AWAY.get(reply.status):
            raise UpstreamDown(f"{why} (HTTP {reply.status})")
        if self.asked.only_reads:
            return {"status": reply.status}  # it is read again rather than replayed, so the portal need not hold it
        if reply.status >= 400 or reply.status in (307, 308):
            said = f"The API answered HTTP {reply.status}: {reply.body[:1000].decode(errors='replace')}"
            raise NoAnswer(said) if reply.status >= 500 else Failed(said)
        return reply.stored()
