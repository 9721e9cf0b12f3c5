"""The terms on which a tool's calls become steps, the same for `@agent.tool` and for a framework's tools."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, TypedDict

from agentpause_client import keys
from agentpause_client.errors import UsageError, require_known
from agentpause_client.steps.digests import NO_SECRETS, Secrets
from agentpause_client.steps.gate import Proposal
from agentpause_client.values import Json, round_trip


class ToolOptions(TypedDict, total=False):
    name: str
    key: str
    once: Literal["agent"]
    retry_safe: bool
    read_only: bool
    ask: bool
    fails_on: type[Exception] | Sequence[type[Exception]]
    secret: str | Sequence[str]
    lease_seconds: int


class Terms:
    def __init__(self, name: str, options: ToolOptions) -> None:
        require_known(options, ToolOptions.__annotations__, "A tool")
        if options.get("once") not in (None, "agent"):
            raise UsageError('once= takes "agent". Within one run, every step is once already.')
        fails_on, secret = (
            Exception if options.get("read_only") else options.get("fails_on", ()),
            options.get("secret", ()),
        )
        self.name = options.get("name") or name
        self.options = options
        self.fails_on = (fails_on,) if isinstance(fails_on, type) else tuple(fails_on)
        self._secret = (secret,) if isinstance(secret, str) else tuple(secret)

    def check(self, parameters: Collection[str]) -> None:
        if unknown := set(self._secret) - set(parameters):
            raise UsageError(f"secret= names {', '.join(sorted(unknown))}, which is not a parameter of {self.name}.")
        keys.check_template(self.options.get("key", ""), parameters, self.name)

    def without_secrets(self, args: Json) -> Json:
        return {name: value for name, value in args.items() if name not in self._secret}

    def secrets_in(self, args: dict[str, Any], digest_key: bytes | None) -> Secrets:
        if not self._secret:
            return NO_SECRETS
        return Secrets({name: args[name] for name in self._secret if name in args}, digest_key)

    def identify(
        self, args: dict[str, Any], digest_key: bytes | None, key: str | None, call_id: str | None
    ) -> tuple[str, Json, Secrets]:
        """A call's key, its arguments as the portal is shown them, and those that it is not."""
        secrets = self.secrets_in(args, digest_key)
        shown = round_trip({**args, **secrets.digests} if self._secret else args, f"An argument of {self.name}")
        if not key and "key" in self.options:
            key = keys.fill(self.options["key"], shown)
        elif not key:
            key = call_id or keys.derived(self.name, shown)
        return keys.fit(key), shown, secrets

    def proposal(self, key: str, shown: Json, reason: str | None = None, retry: str | None = None) -> Proposal:
        return Proposal(
            key=key,
            tool=self.name,
            args=shown,
            reason=reason,
            retry=retry,
            ask=self.options.get("ask", False),
            retry_safe=self.options.get("retry_safe", self.options.get("read_only", False)),
            once=self.options.get("once"),
            lease_seconds=self.options.get("lease_seconds"),
        )

    def propose(self, args: dict[str, Any], digest_key: bytes | None, *, call_id: str) -> tuple[Proposal, Secrets]:
        key, shown, secrets = self.identify(args, digest_key, None, call_id)
        return self.proposal(key, shown), secrets
