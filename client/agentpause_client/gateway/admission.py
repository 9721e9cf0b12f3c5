"""Who may call over HTTP. A caller's token must be of no use at the portal, or it could go round the gateway."""

import httpx2

from agentpause_client.errors import Unavailable, UsageError
from agentpause_client.values import Json

CHECK_SECONDS = 3
_TERMS = {"agent", "scope", "acts_for"}


class Admission:
    """Raises Unavailable where the portal does not say whether a token is valid."""

    def __init__(self, portal_url: str, own_token: str) -> None:
        self._portal = httpx2.AsyncClient(base_url=f"{portal_url}/api/v1", timeout=CHECK_SECONDS)
        self._own_token = own_token
        self._own: Json | None = None

    async def terms(self, token: str) -> Json | None:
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

    async def own_terms(self) -> Json:
        """They never change, so they are read once."""
        if self._own is None:
            terms = await self.terms(self._own_token)
            if not (terms and terms["agent"] and terms["scope"] == "full"):
                raise UsageError(
                    "The gateway's AGENTPAUSE_TOKEN must be an agent's valid token of the scope `full`. "
                    "Make one with `agentpause token create --agent NAME`."
                )
            self._own = terms
        return self._own

    async def why_not(self, terms: Json) -> str | None:
        own = await self.own_terms()
        if (terms["scope"], terms["agent"]) != ("gateway", own["agent"]):
            make = f"agentpause token create --agent {own['agent']} --scope gateway"
            return f"This gateway takes only its own agent's tokens of the scope `gateway`. Make one with `{make}`."
        if terms["acts_for"] not in (None, own["acts_for"]):
            return (
                f"This token acts for {terms['acts_for']} and the gateway's own does not, so they could approve their "
                "own calls. Use a gateway whose token was made with the same `--for`."
            )
        return None

    async def close(self) -> None:
        await self._portal.aclose()
