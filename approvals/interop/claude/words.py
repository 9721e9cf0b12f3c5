"""What the model is told."""

from typing import Any

from msgspec import UNSET

from approvals.contract.state import Edit, Run, Step
from approvals.contract.verdicts import Verdict
from audit.jsontext import dumps

SIGNATURE = "agentpause: "
_NO_DETOUR = "Do not try to get the same effect another way."
_COME_AGAIN = "Tell the user. When they say to go on, make exactly the same call again."


def not_run(run: Run, verdict: Verdict, link: str) -> str:
    """For any verdict but `go`."""
    details = verdict.details
    match verdict.kind:
        case "wait":
            return f"Held, not run. A person must decide at {link}. {_NO_DETOUR} {_COME_AGAIN}"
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
    return f"Not run. {details['reason']}"


def granted(verdict: Verdict, steered: bool) -> str:
    steer = f"A person changed this call. It runs with {dumps(verdict.details['args'])} instead. Do not make up for it."
    return ((steer if steered else "") + _instruction(verdict.details)).strip()


def edit(edit: Edit) -> str:
    parts = {"New plan": edit.plan, "New context": edit.context, "Instruction": edit.instruction}
    changes = "".join(f"\n{label}: {dumps(value)}" for label, value in parts.items() if value is not UNSET)
    return f"{edit.by} edited this task. Reason: {edit.reason}{changes}"


def decided(step: Step) -> str:
    call = f"{step.tool} with {dumps(step.proposal.args)[:1000]}"
    return f"A held call has been decided. If the user still wants it, make it again to get the answer: {call}"


def _instruction(details: dict[str, Any]) -> str:
    return f"\nA person's instruction: {details['instruction']}" if details.get("instruction") else ""
