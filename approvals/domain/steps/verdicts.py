"""The answers to "may I act?"."""

from typing import Any, Literal

from msgspec import Struct

from approvals.domain.records import Approval, Step

Kind = Literal["done", "failed", "denied", "busy", "unknown", "ended", "paused", "dormant", "recheck", "wait", "go"]


class Verdict(Struct, frozen=True):
    kind: Kind
    details: dict[str, Any] = {}


def outcome_of(step: Step) -> Verdict | None:
    """The verdict on a step whose story is over."""
    shared = {"instruction": step.instruction, "policy_versions": step.policy_versions}
    executed = {"args": step.args, "undone": step.undone, **shared}
    if step.state == "done":
        return Verdict("done", {"result": step.result, **executed})
    if step.state == "failed":
        return Verdict("failed", {"error": step.error, **executed})
    if step.state == "denied" and step.denial:
        return Verdict("denied", {"by": step.denial.by, "reason": step.denial.reason, **shared})
    return None


def busy(reason: str) -> Verdict:
    return Verdict("busy", {"reason": reason})


def wait(step: Step, approval: Approval) -> Verdict:
    details = {"approval": approval.token, "rules": approval.rule_names, "matches": approval.rules}
    return Verdict("wait", {**details, "policy_versions": step.policy_versions})


def go(step: Step) -> Verdict:
    """For a step whose latest attempt is live."""
    details: dict[str, Any] = {
        "args": step.args,
        "idempotency_key": step.idempotency_key,
        "instruction": step.instruction,
    }
    if in_doubt := [attempt.granted_at for attempt in step.attempts if attempt.outcome == "unknown"]:
        details["in_doubt_since"] = in_doubt[0]
    return Verdict(
        "go", {**details, "lease_seconds": step.attempts[-1].lease_seconds, "policy_versions": step.policy_versions}
    )
