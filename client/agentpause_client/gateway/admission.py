"""Who may call over HTTP. A caller's token must be of no use at the portal, or it could go round the gateway."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import httpx2

from agentpause_client.agent import Agent, runtime_of
from agentpause_client.errors import Unavailable, UsageError
from agentpause_client.values import Json

CHECK_SECONDS = 3
# Some clients give a call five seconds, and should still hear that the portal is down.
PATIENCE_SECONDS = 1
NO_TOKEN = "Send a valid token of the scope `gateway`, as `Authorization: Bearer TOKEN`."
_TERMS = {"agent", "scope", "acts_for"}


class TurnedAway(Exception):
    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = status


@dataclass(frozen=True)
class Caller:
    token: str = field(repr=False)
    client: Agent  # which asks the portal as this caller
    agent: str | None = None

    @classmethod
    def alone(cls, portal_url: str, token: str) -> "Caller":
        """Over stdio, the caller is the gateway's own token."""
        return cls(token, Agent(portal_url, token, patience=PATIENCE_SECONDS))


class Admission:
    """`tokens` are the gateway's own, by agent. Under None is one whose agent only the portal knows."""

    def __init__(self, portal_url: str, tokens: Mapping[str | None, str]) -> None:
        self._url = portal_url
        self._portal = httpx2.AsyncClient(base_url=f"{portal_url}/api/v1", timeout=CHECK_SECONDS)
        self._tokens = tokens
        self._own: dict[str | None, tuple[Json, Agent]] = {}
        self._callers: dict[str, Caller] = {}

    async def check_own(self) -> None:
        """Raises UsageError, or Unavailable."""
        for name in self._tokens:
            await self._own_for(name)

    async def admit(self, token: str, agents: Collection[str | None], *, recheck: bool) -> Caller:
        """A token's terms never change. Without `recheck`, the portal finds out at the next step that it is revoked."""
        try:
            if recheck or token not in self._callers:
                if (terms := await self._terms(token)) is None:
                    raise TurnedAway(401, NO_TOKEN)
                if token not in self._callers:
                    self._callers.setdefault(token, await self._welcome(token, terms))
        except (Unavailable, UsageError) as trouble:
            # In an outage a known caller gets in, to be told that its call is held.
            if token not in self._callers:
                raise TurnedAway(503, str(trouble)) from None
        caller = self._callers[token]
        if None not in agents and caller.agent not in agents:
            raise TurnedAway(403, f"The gateway's config file does not list {caller.agent} for this upstream.")
        return caller

    async def close(self) -> None:
        await self._portal.aclose()

    async def _welcome(self, token: str, terms: Json) -> Caller:
        name = None if None in self._tokens else terms["agent"]
        if name not in self._tokens:
            raise TurnedAway(403, "This token is not of an agent in the gateway's config file.")
        own, reporter = await self._own_for(name)
        if (terms["scope"], terms["agent"]) != ("gateway", own["agent"]):
            make = f"agentpause token create --agent {own['agent']} --scope gateway"
            raise TurnedAway(403, f"This gateway takes only its agents' tokens of the scope `gateway`: `{make}`.")
        if own["acts_for"] and terms["acts_for"] not in (None, own["acts_for"]):
            why = f"This token acts for {terms['acts_for']}, and the gateway's own for someone else."
            raise TurnedAway(403, f"{why} Give the gateway a token that was made without `--for`.")
        # With the pair, the portal checks the caller's token at every step, and knows whom that acts for.
        client = Agent(self._url, f"{self._tokens[name]}+{token}", patience=PATIENCE_SECONDS)
        # But what was sent must be reported, even if that token has been revoked since.
        runtime_of(client).renewer = runtime_of(reporter).renewer
        return Caller(token, client, own["agent"])

    async def _own_for(self, name: str | None) -> tuple[Json, Agent]:
        if name not in self._own:
            terms = await self._terms(self._tokens[name])
            if not (terms and terms["agent"] and terms["scope"] == "full" and name in (None, terms["agent"])):
                whose = f"token for {name} must be that agent's" if name else "AGENTPAUSE_TOKEN must be an agent's"
                raise UsageError(
                    f"The gateway's {whose} valid token of the scope `full`. "
                    f"Make one with `agentpause token create --agent {name or 'NAME'}`."
                )
            self._own.setdefault(name, (terms, Agent(self._url, self._tokens[name], patience=PATIENCE_SECONDS)))
        return self._own[name]

    async def _terms(self, token: str) -> Json | None:
        """None if the token is not valid now."""
        if not (token and token.isascii() and token.isprintable()):
            return None
        try:
            reply = await self._portal.get("/token", headers={"Authorization": f"Bearer {token}"})
            if reply.status_code == 401:
                return None
            terms = reply.raise_for_status().json()
        except (httpx2.HTTPError, ValueError):
            terms = None
        if not (isinstance(terms, dict) and terms.keys() >= _TERMS):
            raise Unavailable("The portal is not answering, so the token cannot be checked. Try again shortly.")
        return terms
