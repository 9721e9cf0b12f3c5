"""A call between its grant and its report."""

import re
import threading
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from agentpause_client.adapters.core import Call, Failed, Grant, answers, excerpt
from agentpause_client.drivers import ASYNCIO, BLOCKING, Driver, run_blocking
from agentpause_client.holds import OutcomeUnknown
from agentpause_client.values import Json, same

# No hook says that Claude's process has died, so a lease cannot be renewed for ever.
LONGEST_SECONDS = 3600
MOST_KEPT = 4000
ONLY_READ = ("Read", "Glob", "Grep", "WebFetch", "WebSearch")
EXITED = re.compile(r"Exit code \d+")
# What Claude shows the model in place of a result, when its own permissions or another hook kept the call from running.
# Each is Claude's exact wording from the start of the text, since a match frees an approval to be used again.
REFUSED = re.compile(
    r"PreToolUse:\S+ hook (blocking )?error"
    r"|PreToolUse hook for \S+ returned updatedInput that failed"
    r"|Permission to use (mcp__\S+|[A-Z]\w+) (with command .+ )?has been denied[.:]"
    r"|Permission for this tool use was denied[.:] "
    r"|Permission for this (action|command) was denied by (the|a built-in) Claude Code "
    r"|Claude requested permissions to .+, but you haven't granted it yet\."
    r"|The user doesn't want to proceed with this tool use\. "
    r"|This command requires approval\Z"
    r"|This Bash command contains multiple operations\. The following parts? requires? approval: "
    r"|[a-z]+ in '[^'\n]+' needs approval\. The path is (in|out)side the working directories for this session \("
)
CUT_OFF = "It may have run"
# Claude submits these as prompts by itself.
NOT_THE_USER = re.compile(r"Continue from where you left off\.\Z|<task-notification>")
# The SDK tells a tool only its arguments, so a wrapped one finds its grant by this one, which it is not shown.
TICKET = "agentpause_ticket"
SHELLS = ("Bash", "PowerShell")


class Unreported(Exception):
    """Claude did not say how the call ended."""


class ToolError(Exception):
    """Claude said that the tool failed, but not whether it had its effect."""


class Changed(Exception):
    """Another hook changed the call after its grant."""


def bare(tool: str, given: Json) -> Json:
    """The model words a command's description anew each time, so it is no part of what is approved."""
    aside = (TICKET, "description") if tool in SHELLS else (TICKET,)
    return {name: value for name, value in given.items() if name not in aside}


class Flight:
    """`is_wrapped` says that the tool is one of this process's, wrapped, so that it is known whether it began."""

    def __init__(self, grant: Grant, call: Call, subagent: str | None, *, is_wrapped: bool) -> None:
        self.grant, self.call, self.tool, self.subagent = grant, call, call.tool, subagent
        self.ticket = uuid.uuid4().hex
        self.is_wrapped = is_wrapped
        self.begun = False
        self._timer = threading.Timer(LONGEST_SECONDS, lambda: run_blocking(self.vanished(BLOCKING)))
        self._timer.daemon = True
        self._timer.start()

    @property
    def input(self) -> Json:
        """What Claude is to call the tool with."""
        return {**self.grant.args, TICKET: self.ticket} if self.is_wrapped else self.grant.args

    def covers(self, given: Json) -> bool:
        """Claude fills in the defaults of its own tools, which after a steer it does anew."""
        granted, given = bare(self.tool, self.grant.args), bare(self.tool, given)
        filled_in = given.keys() - granted.keys() if self.grant.steered and not self.is_wrapped else ()
        return same(granted, {name: value for name, value in given.items() if name not in filled_in or value})

    async def give_back(self) -> None:
        """It is known not to have begun."""
        self.forget()
        await self.grant.not_run(ASYNCIO)

    def forget(self) -> None:
        """Its grant has been given back, so a wrapped tool must not start on it."""
        self._timer.cancel()
        self.begun = True

    async def execute(self, handler: Callable[[Any], Awaitable[Json]]) -> Json:
        """Run a wrapped tool and report it, here where its exceptions can be seen."""
        self.begun = True
        self._timer.cancel()
        returned: list[Json] = []

        async def run(args: Json) -> Any:
            returned.append(await handler(args))
            content = _plain(returned[0].get("content"))
            if returned[0].get("is_error"):
                raise Failed(content)
            return content

        try:
            answer = await self.grant.run(ASYNCIO, run)
        except OutcomeUnknown:
            answer = answers.in_doubt()
        return returned[0] if returned else {"content": [{"type": "text", "text": answer.text}], "is_error": True}

    async def succeeded(self, response: Any, ran_with: Json) -> None:
        if not self._takes_report():
            return
        if not self.covers(ran_with):
            shown = "" if self.grant.has_secrets else f" It ran with {excerpt(str(ran_with), MOST_KEPT // 2)}"
            await self.grant.unknown(ASYNCIO, Changed(f"A hook changed this call after its grant.{shown}"))
        else:
            # Claude's own tools return whole files.
            result = _plain(response) if self.tool.startswith("mcp__") else _brief(response)
            with suppress(OutcomeUnknown):  # the report is sent again in the background
                await self.grant.done(ASYNCIO, result)

    async def failed(self, error: str, *, interrupted: bool) -> str | None:
        """Returns what the model must hear."""
        if not self._takes_report():
            return None
        with suppress(OutcomeUnknown):
            if self.is_wrapped or self.tool in ONLY_READ or self.grant.always_fails_cleanly:
                await self.grant.failed(ASYNCIO, Failed(error))
            elif self.tool == "Bash" and not interrupted and EXITED.match(error):
                await self.grant.done(ASYNCIO, {"error": _brief(error)})
            else:
                await self.grant.unknown(ASYNCIO, ToolError(error))
                return answers.in_doubt().note
        return None

    async def vanished(self, driver: Driver, shown: Any = None) -> None:
        """The call is over, and its own hooks did not fire. `shown` is what the model got in place of a result."""
        if not self._takes_report():
            return
        self.begun = True  # so that a wrapped tool cannot start on a grant that has been given back
        text = shown[:MOST_KEPT] if isinstance(shown, str) else ""
        if self.is_wrapped or (REFUSED.match(text) and CUT_OFF not in text):
            await self.grant.not_run(driver)
        else:
            await self.grant.unknown(driver, Unreported("Claude did not say how the call ended."))

    def _takes_report(self) -> bool:
        self._timer.cancel()
        return not (self.is_wrapped and self.begun)


def _plain(content: Any) -> Any:
    """MCP content that is only text, as text."""
    if isinstance(content, list) and all(isinstance(block, dict) and block.get("type") == "text" for block in content):
        return "\n".join(str(block.get("text")) for block in content)
    return content


def _brief(value: Any) -> Any:
    return value if len(str(value)) <= MOST_KEPT else excerpt(str(value), MOST_KEPT)
