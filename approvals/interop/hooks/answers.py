"""What the model is told, in the shape that its host reads. No answer skips the host's own permission check."""

from typing import Any, Literal

from msgspec import UNSET, Struct, field

from approvals.domain.records import Edit, Run, Step
from approvals.domain.steps.verdicts import Verdict
from audit.jsontext import dumps

SIGNATURE = "agentpause: "
_NO_DETOUR = "Do not try to get the same effect another way."
_TWICE = "If every call gets this answer, tell the user to look for the portal's hooks in two settings files."
_COME_AGAIN = "Tell the user. When they say to go on, make exactly the same call again."


def not_run(host: str, run: Run, verdict: Verdict, link: str) -> str:
    """For any verdict but `go`."""
    details = verdict.details
    match verdict.kind:
        case "wait":
            messages = dict.fromkeys(match.message for match in details["matches"] if match.message)
            why = "".join(f"\nThe rule says: {message}" for message in messages)
            return f"Held, not run. A person must decide at {link}. {_NO_DETOUR} {_COME_AGAIN}{why}"
        case "paused" | "dormant":
            why = "".join(f" {pause.by.name} said: {pause.reason}" for pause in run.pauses)
            return f"Held, not run. This conversation is {verdict.kind}: {link}. {_COME_AGAIN}{why}"
        case "denied":
            by = "a person" if details["by"] == "person" else "the portal"
            return f"Denied by {by}, and not run. Do not repeat it. {_NO_DETOUR} Reason: {details['reason']}" + (
                _instruction(details)
            )
        case "ended":
            return f"Not run. This conversation was aborted, and can use no more tools: {link}"
        case "recheck" if host != "claude":
            return "Not run. A person has edited the task. Stop and tell the user, whose next prompt brings the edit."
        case "recheck":
            return (
                "Not run. A person has edited the task. Read the edit, or if you are a subagent stop and report back."
            )
        case "done":
            ran = f"It ran with {dumps(details['args'])} and returned {dumps(details['result'])}."
            return f"Already done, so not run again. {ran}{_instruction(details)}"
        case "failed":
            return f"Not run again. It has already failed: {dumps(details['error'])}"
        case "unknown":
            return "Not run again. It may already have had its effect, and a person will check. Do not repeat it."
    return f"Not run. {details['reason']} {_TWICE}"


def granted(details: dict[str, Any], steered: bool) -> str:
    steer = f"A person changed this call. It runs with {dumps(details['args'])} instead. Do not make up for it."
    return ((steer if steered else "") + _instruction(details)).strip()


def edit(edit: Edit) -> str:
    parts = {"New plan": edit.plan, "New context": edit.context, "Instruction": edit.instruction}
    changes = "".join(f"\n{label}: {dumps(value)}" for label, value in parts.items() if value is not UNSET)
    return f"{edit.by} edited this task. Reason: {edit.reason}{changes}"


def decided(step: Step) -> str:
    call = f"{step.tool} with {dumps(step.proposal.args)[:1000]}"
    return f"A held call has been decided. If the user still wants it, make it again to get the answer: {call}"


def _instruction(details: dict[str, Any]) -> str:
    return f"\nA person's instruction: {details['instruction']}" if details.get("instruction") else ""


class HookOutput(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    hook_event_name: str
    permission_decision: Literal["allow", "deny", "defer"] | None = None
    permission_decision_reason: str | None = None
    updated_input: dict[str, Any] | None = None
    additional_context: str | None = None
    tool_input: dict[str, Any] | None = field(default=None, name="tool_input")


class HookAnswer(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """`{}` means no objection."""

    hook_specific_output: HookOutput | None = None
    continue_: bool = field(default=True, name="continue")
    stop_reason: str | None = None
    decision: Literal["deny"] | None = None
    reason: str | None = None


def tell(host: str, event: str, *notes: str, args: dict[str, Any] | None = None) -> HookAnswer:
    """No objection. `args` replace the call's own."""
    context = "\n".join(SIGNATURE + note for note in notes if note) or None
    if context is None and args is None:
        return HookAnswer()
    output = HookOutput(hook_event_name=event, additional_context=context)
    if host == "gemini":
        output.tool_input = args
    else:
        output.updated_input = args
    if host == "codex" and args is not None:
        output.permission_decision = "allow"  # Codex takes new arguments only with this, and still makes its own check
    return HookAnswer(hook_specific_output=output)


def refuse(host: str, decision: Literal["deny", "defer"], reason: str, *, stop: bool = False) -> HookAnswer:
    reason = SIGNATURE + reason
    stop = stop and host != "codex"  # which takes that for a broken hook
    answer = HookAnswer(continue_=not stop, stop_reason=reason if stop else None)
    if host == "gemini":
        answer.decision, answer.reason = "deny", reason
    else:
        answer.hook_specific_output = HookOutput(
            hook_event_name="PreToolUse", permission_decision=decision, permission_decision_reason=reason
        )
    return answer
