"""What a call's caller gets. Only the upstream's own results carry `structuredContent`, which clients validate."""

from contextlib import suppress
from dataclasses import replace

from mcp import MCPError, types
from pydantic import ValidationError

from agentpause_client.adapters.core import Answer, answers
from agentpause_client.gateway.outcomes import REPEATED, Held


def of_answer(answer: Answer, *, sent: bool) -> types.CallToolResult:
    if not answer.ran:
        return _error(answer.text)
    try:
        result = types.CallToolResult.model_validate(answer.result, by_name=False)
    except ValidationError:
        # A person settled it, or it was too large to keep. As a success it would not fit the tool's output schema.
        lost = f"[agentpause] This call took effect, but the tool's own result is lost. {answers.NO_RETRY}"
        return _error(replace(answer, note=f"{lost}\n{answer.note or ''}".strip()).text)
    notes = filter(None, [None if sent else REPEATED, answer.note])
    result.content = [*result.content, *(types.TextContent(text=note) for note in notes)]
    return result


def of_read(outcome: Answer | types.CallToolResult, shape: type[types.Result]) -> types.Result:
    """A resource or a prompt has no `isError`, so whatever a tool's caller would be told there is an error."""
    if isinstance(outcome, Answer) and outcome.ran and isinstance(outcome.result, dict):
        with suppress(ValidationError):
            return shape.model_validate({**outcome.result, "ttlMs": 0, "cacheScope": "private"}, by_name=False)
    blocks = outcome.content if isinstance(outcome, types.CallToolResult) else [types.TextContent(text=outcome.text)]
    raise MCPError(types.INTERNAL_ERROR, " ".join(getattr(block, "text", "") for block in blocks))


def of_hold(why: BaseException) -> types.CallToolResult:
    return _error(Held(why).text)


def not_run(why: str) -> types.CallToolResult:
    return _error(answers.not_run(why).text)


def _error(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
