"""An adapter's way to the portal, for all the conversations of one agent."""

import itertools
import logging
import math
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypedDict

from agentpause_client import keys, tracing
from agentpause_client.adapters.core import answers
from agentpause_client.adapters.core.answers import Answer
from agentpause_client.adapters.core.asking import Ask, Go, ask_once, mark_seen, told_apart
from agentpause_client.adapters.core.calls import PAUSES, Call, excerpt
from agentpause_client.adapters.core.conversations import Conversation, Conversations
from agentpause_client.adapters.core.grants import Grant, bad_steer
from agentpause_client.adapters.core.schemas import misfit
from agentpause_client.adapters.core.siblings import Siblings
from agentpause_client.agent import Agent, runtime_of
from agentpause_client.drivers import Driver
from agentpause_client.errors import Unavailable, UsageError
from agentpause_client.execution import scope
from agentpause_client.execution.scope import Step
from agentpause_client.execution.state import Wait, run_path
from agentpause_client.execution.waiting import POLL_SECONDS
from agentpause_client.holds import Aborted, Hold, OutcomeUnknown
from agentpause_client.steps.digests import Secrets, require_key
from agentpause_client.steps.terms import Terms, ToolOptions
from agentpause_client.transport.portal import Portal, backoff
from agentpause_client.values import Json

logger = logging.getLogger("agentpause_client")
IDLE_SECONDS = 24 * 3600
INTENT_LENGTH, REASON_LENGTH = 200, 1000


class Options(TypedDict, total=False):
    client: Agent
    tools: Mapping[str, ToolOptions]
    intent: str
    parent: str
    idle_seconds: int
    wait: Wait


class Governor:
    """`ask` is for a framework that tells calls apart in its own way. For `endless`, see Conversations."""

    def __init__(self, options: Options, *, ask: Ask = ask_once, endless: bool = False) -> None:
        _check(options)
        tools = options.get("tools", {})
        self._terms = {name: Terms(name, given) for name, given in tools.items()}
        self._runtime = runtime_of(options.get("client") or Agent())
        if any(given.get("secret") for given in tools.values()):
            require_key(self._runtime.digest_key)
        self._conversations = Conversations(self._runtime, options.get("idle_seconds", IDLE_SECONDS), endless=endless)
        self._options = options
        self._ask = ask
        self._siblings = Siblings()
        self._missed: set[str] = set()

    async def claim(
        self, driver: Driver, call: Call, *, wait: Wait | None = None, seen: Conversation | None = None
    ) -> Grant | Answer:
        """Ask just before the effect, every time. `wait` overrides the option. `seen` has just been read."""
        async with tracing.governed(self.portal, driver, call.tool, call.id):
            return await self._claim(driver, call, self._deadline(wait), seen)

    async def perform(
        self,
        driver: Driver,
        call: Call,
        tool: Callable[[Json], Awaitable[Any]],
        passes: tuple[type[BaseException], ...] = (),
        *,
        wait: Wait | None = None,
    ) -> Answer:
        """`claim`, then `Grant.run`."""
        beside = self._siblings.beside(driver, (self._parent(), call.conversation, call.turn or call.id))
        async with beside, tracing.governed(self.portal, driver, call.tool, call.id):
            return await self._perform(driver, call, tool, passes, self._deadline(wait))

    async def read(self, driver: Driver, conversation: str, intent: str, *, quick: bool = False) -> Conversation:
        """As it stands now. It is opened if it is new."""
        return await self._conversations.open(driver, conversation, intent, self._parent(), None, quick)

    async def read_for(self, driver: Driver, call: Call) -> Conversation:
        secrets = self._terms_of(call.tool).secrets_in(call.args, self._runtime.digest_key)
        intent = self._options.get("intent") or excerpt(secrets.redact(call.intent or ""), INTENT_LENGTH)
        intent = intent or f"The conversation {call.conversation}"
        return await self._conversations.open(driver, call.conversation, intent, self._parent(), call.project)

    async def flush(self, driver: Driver) -> None:
        """Send the reports and notes that an outage held back."""
        await self._runtime.renewer.flush(driver)

    def has_options(self, tool: str) -> bool:
        return tool in self._terms

    def only_watches(self, call: Call) -> bool:
        """False where the agent's author has asked for more, or a run above this one may be enforced."""
        terms = self._terms_of(call.tool).options
        asked = call.ask or terms.get("ask") or terms.get("once") or terms.get("key")
        return not (asked or self._options.get("parent"))

    @property
    def portal(self) -> Portal:
        return self._runtime.portal.target

    def fingerprint(self, tool: str, args: Json) -> str:
        """Secrets are left out: a plain hash could be guessed from, and a keyed one would change with its key."""
        return keys.derived(tool, self._terms_of(tool).without_secrets(args))

    def check_tools(self, parameters: Mapping[str, Collection[str]]) -> None:
        """Given the agent's tools. A misspelt name would leave a tool without its business key, in silence."""
        for name, terms in self._terms.items():
            if name in parameters:
                if parameters[name]:
                    terms.check(parameters[name])
            elif name not in self._missed:
                self._missed.add(name)  # only a warning, since tools may come and go
                logger.warning("tools= names %r, but the agent's tools are %s.", name, ", ".join(parameters))

    async def _perform(
        self,
        driver: Driver,
        call: Call,
        tool: Callable[[Json], Awaitable[Any]],
        passes: tuple[type[BaseException], ...],
        deadline: float,
    ) -> Answer:
        tries = itertools.count()
        while isinstance(claimed := await self._claim(driver, call, deadline), Grant):
            try:
                return await claimed.run(driver, tool, passes)
            except OutcomeUnknown:
                if (left := deadline - time.monotonic()) <= 0:
                    raise
                await driver.sleep(min(left, backoff(next(tries), 15)))
        return claimed

    async def _claim(
        self, driver: Driver, call: Call, deadline: float, seen: Conversation | None = None
    ) -> Grant | Answer:
        call = replace(call, args={**call.coerced_args, **call.defaults})
        # Nobody should be asked to approve it, and it must not use up a business key.
        if call.schema and (wrong := misfit(call.args, call.schema)):
            return answers.to_correct(wrong)
        terms = self._terms_of(call.tool)
        try:
            proposal, secrets = terms.propose(call.args, self._runtime.digest_key, call_id=call.id)
        except UsageError as problem:  # most often, the model left out what the key is made of
            logger.warning("A call of %s was refused. %s", call.tool, problem)
            return answers.not_run(str(problem))
        reason = excerpt(secrets.redact(call.reason or ""), REASON_LENGTH)
        proposal = replace(proposal, reason=reason, ask=proposal.ask or call.ask)
        proposal = replace(proposal, prompt=call.prompt, defaulted=sorted(call.defaults) or None)
        proposal = replace(proposal, directory=call.working_directory, links=call.links, untracked=call.untracked)
        while True:
            conversation = None
            try:
                conversation, seen = seen or await self.read_for(driver, call), None
                if claimed := await self._ask(driver, conversation, call, proposal, "key" in terms.options):
                    break
            except PAUSES as stop:
                await self._sit_out(driver, conversation, call, stop, deadline)
        if not isinstance(claimed, Go):
            return replace(claimed, result=secrets.reveal(claimed.result)) if secrets.digests else claimed
        granted = await self._grant(driver, claimed, secrets, (Exception,) if call.read_only else terms.fails_on)
        if isinstance(granted, Grant) and call.schema and (wrong := misfit(granted.args, call.schema)):
            return await granted.failed(driver, bad_steer(wrong))
        return granted

    async def _grant(
        self, driver: Driver, go: Go, secrets: Secrets, fails_on: tuple[type[Exception], ...]
    ) -> Grant | Answer:
        grant = Grant(go, secrets, fails_on)
        try:
            secrets.restore(go.step.args)
        except UsageError as steered_secret:
            return await grant.failed(driver, steered_secret)
        return grant

    async def _sit_out(
        self, driver: Driver, conversation: Conversation | None, call: Call, stop: BaseException, deadline: float
    ) -> None:
        """Return once it is worth asking again, or raise `stop` if time is up."""
        seq = 0
        if conversation and isinstance(stop, Hold):
            seq = next(run.seq for run in (conversation.current, *conversation.closed) if run.id == stop.run)
            # An edit made during the hold must overtake this call, even if another call delivers it.
            with suppress(Unavailable, Aborted):
                await mark_seen(driver, conversation, await told_apart(driver, conversation, call))
        if (left := deadline - time.monotonic()) <= 0:
            raise stop
        if not isinstance(stop, Hold):
            await driver.sleep(min(left, backoff(4, 5)))
            return
        with suppress(Unavailable):
            await self._runtime.portal.get(
                driver, run_path(stop.run), after=seq, wait=round(min(left, POLL_SECONDS), 3)
            )

    def _terms_of(self, tool: str) -> Terms:
        return self._terms.get(tool) or Terms(tool, {})

    def _parent(self) -> str | None:
        """A conversation inside a run is its child, so that no subagent escapes a pause."""
        if parent := self._options.get("parent"):
            return parent
        if isinstance(step := scope.place(), Step):
            return step.run
        around = scope.enclosing_run("An agent's tool")
        return around.id if around else None

    def _deadline(self, wait: Wait | None) -> float:
        wait = self._options.get("wait") if wait is None else wait
        return time.monotonic() + (math.inf if wait is True else wait or 0)


def _check(options: Options) -> None:
    """Now, rather than in the middle of the first conversation that makes a call."""
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(sorted(Options.__optional_keys__))
        raise UsageError(f"An adapter has no option {', '.join(sorted(unknown))}. It has {known}.")
    tools, idle_seconds = options.get("tools", {}), options.get("idle_seconds", IDLE_SECONDS)
    if not (isinstance(tools, Mapping) and all(isinstance(given, Mapping) for given in tools.values())):
        raise UsageError('tools= gives options by tool name, such as {"refund": {"key": "{order}:refund"}}.')
    if not isinstance(options.get("client"), Agent | None):
        raise UsageError("client= takes an agentpause_client.Agent. Leave it out to use AGENTPAUSE_URL and its token.")
    if not isinstance(options.get("wait"), int | float | None):
        raise UsageError("wait= takes True, or a number of seconds.")
    if type(idle_seconds) is not int or idle_seconds < 1:
        raise UsageError("idle_seconds= takes a whole number of seconds, from 1.")
    if not isinstance(options.get("parent"), str | None):
        raise UsageError("parent= takes a run's id, such as run.id.")
