"""Answers in the shape that Claude reads. None says `allow`, which would skip Claude's own permission check."""

from typing import Any, Literal

from msgspec import Struct, field

from approvals.interop.claude.words import SIGNATURE


class HookOutput(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    hook_event_name: str
    permission_decision: Literal["deny", "defer"] | None = None
    permission_decision_reason: str | None = None
    updated_input: dict[str, Any] | None = None
    additional_context: str | None = None


class HookAnswer(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """`{}` means no objection."""

    hook_specific_output: HookOutput | None = None
    continue_: bool = field(default=True, name="continue")
    stop_reason: str | None = None


def tell(event: str, *notes: str, updated_input: dict[str, Any] | None = None) -> HookAnswer:
    context = "\n".join(SIGNATURE + note for note in notes if note) or None
    if context is None and updated_input is None:
        return HookAnswer()
    output = HookOutput(hook_event_name=event, additional_context=context, updated_input=updated_input)
    return HookAnswer(hook_specific_output=output)


def refuse(decision: Literal["deny", "defer"], reason: str, *, stop: bool = False) -> HookAnswer:
    reason = SIGNATURE + reason
    output = HookOutput(hook_event_name="PreToolUse", permission_decision=decision, permission_decision_reason=reason)
    return HookAnswer(hook_specific_output=output, continue_=not stop, stop_reason=reason if stop else None)
