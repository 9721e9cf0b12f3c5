"""How a call ended. Silence is never taken for `not_run`, since a report can be lost."""

import re
from typing import Any

from msgspec import Struct

from approvals.domain import events
from approvals.domain.approvals import escalations
from approvals.domain.context import CommandContext
from approvals.domain.records import Outcome, Run, Step
from approvals.domain.steps import results
from approvals.interop.hooks import answers, calls
from approvals.interop.hooks.payloads import MOST_KEPT, excerpt
from audit.jsontext import same

ONLY_READ = ("Read", "Glob", "Grep", "WebFetch", "WebSearch")
_GEMINI_READS = ("read_file", "read_many_files", "list_directory", "glob", "grep_search", "google_web_search")
# Gemini CLI's own types of error for an edit that it did not begin.
_GEMINI_MISFITS = re.compile(r"edit_(no_|expected_|preparation_)|file_not_found|attempt_to_create_existing_file")
_CODEX_FILE_TOOLS = ("apply_patch", "view_image")
EXITED = re.compile(r"Exit code \d+")
_WRITTEN = re.compile(r"The file .* has been updated|File created successfully")
# What Claude shows the model in place of a result, when the developer's machine kept the call from running.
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


class Ending(Struct, frozen=True):
    outcome: Outcome
    detail: Any


DECLINED = Ending("not_run", "The developer declined it.")
UNREPORTED = Ending("unknown", "The agent did not report it. It was declined or interrupted, or its report was lost.")
MADE_A_PATCH = Ending("done", "Codex made it a call of apply_patch, which is a step of its own.")
_NO_SUCCESS = Ending("failed", "Codex reports this tool only when it succeeds, and did not.")


def of_response(host: str, tool: str, response: Any) -> Ending:
    """Gemini CLI has one event for a result and for a failure."""
    if host != "gemini" or not isinstance(response, dict):
        return Ending("done", excerpt(response))
    if not (error := response.get("error")):
        return Ending("done", excerpt(response.get("llmContent")))
    misfit = tool == "replace" and isinstance(error, dict) and _GEMINI_MISFITS.match(str(error.get("type")))
    return Ending("failed" if misfit or tool in _GEMINI_READS else "unknown", excerpt(error))


def of_failure(tool: str, error: Any, interrupted: bool) -> Ending:
    if tool in ONLY_READ:
        return Ending("failed", excerpt(error))
    # A command that exits with an error has run, and may have changed things, but there is no doubt about how it went.
    if tool == "Bash" and not interrupted and EXITED.match(str(error)):
        return Ending("done", {"error": excerpt(error)})
    return Ending("unknown", excerpt(error))


def report(ctx: CommandContext, run: Run, call_id: str, ending: Ending, ran_with: dict[str, Any]) -> Step:
    """From the call's own hook, which fires only if it was executed. Returns its step."""
    step = calls.step_of(ctx.state, [run], call_id)
    assert step is not None
    attempt = calls.attempt_of(step, call_id)
    if attempt is None:
        escalations.escalate(ctx, run, "contradiction", step.key, "The agent ran this call, which was never granted.")
        return step
    if ending.outcome == "done" and not same(ran_with, step.args):
        # Another hook or the developer can change a call after the portal has seen it.
        ending = Ending("done", {"ran_with": excerpt(ran_with), "result": ending.detail})
    _record(ctx, run, step.key, attempt.id, ending)
    return step


def infer(ctx: CommandContext, run: Run, call_id: str, shown: Any) -> None:
    """From what the model was shown for the call, if its own hook has not reported."""
    step = calls.step_of(ctx.state, [run], call_id)
    text = shown[:MOST_KEPT] if isinstance(shown, str) else ""
    # The portal's own refusal was of a replay, and says nothing of the attempt that it granted earlier.
    if step is None or answers.SIGNATURE in text:
        return
    if REFUSED.match(text) and CUT_OFF not in text:
        conclude(ctx, run, call_id, Ending("not_run", excerpt(text)))
    elif step.tool in ("Edit", "Write") and _WRITTEN.match(text):
        conclude(ctx, run, call_id, Ending("done", excerpt(text)))  # its own report holds the whole file
    else:
        conclude(ctx, run, call_id, UNREPORTED)


def conclude(ctx: CommandContext, run: Run, call_id: str, ending: Ending) -> None:
    """Say how the call ended, unless that is known already."""
    step = calls.step_of(ctx.state, [run], call_id)
    attempt = calls.attempt_of(step, call_id) if step else None
    if step is None or attempt is None:
        return
    if attempt.outcome is None or (attempt.outcome == "unknown" and (not attempt.reports or ending is DECLINED)):
        _record(ctx, run, step.key, attempt.id, ending)


def end_turn(ctx: CommandContext, run: Run) -> None:
    """The main model has stopped, so none of its calls is still running. A subagent's may be."""
    for key in run.leases:
        step = ctx.step(run, key)
        if step.live_attempt and not calls.is_subagents(step):
            ending = _NO_SUCCESS if step.tool in _CODEX_FILE_TOOLS else UNREPORTED
            _record(ctx, run, key, step.live_attempt.id, ending)


def _record(ctx: CommandContext, run: Run, key: str, attempt: str, ending: Ending) -> None:
    detail = {"result" if ending.outcome == "done" else "error": ending.detail}
    results.report(ctx, ctx.current(run), events.StepReported(key, attempt, ending.outcome, **detail))
