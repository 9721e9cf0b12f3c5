"""The body that each route accepts. Validating it turns it into the command that the rules take."""

from typing import Any, get_args

from msgspec.structs import replace
from rest_framework.serializers import ValidationError

from approvals.api.fields import (
    Choice,
    Flag,
    Flags,
    Globs,
    Json,
    JsonObject,
    JsonRemark,
    Line,
    Name,
    Names,
    Plan,
    Remark,
    Seconds,
    Seq,
    StepKey,
    Strict,
    Text,
    Time,
    Totals,
    Wait,
    Whole,
    kept,
)
from approvals.contract import events, state
from approvals.contract.dormancy import SleepRequest
from approvals.contract.obligations import MAX_OBLIGATIONS
from approvals.contract.pauses import PauseOrder
from approvals.contract.runs import Opening
from approvals.contract.state.sleeps import SleepType
from approvals.contract.steps import StepRequest
from approvals.contract.undo import UndoOrder


def _take(data: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: data.pop(name) for name in names if name in data}


def _only_with(data: dict[str, Any], condition: bool, problem: str, *names: str) -> None:
    if not condition and (misplaced := [name for name in names if data.get(name) is not None]):
        raise ValidationError(dict.fromkeys(misplaced, problem))


# Runs


class ProhibitedInterruption(Strict):
    name = Name()
    tools = Names(min_length=1, max_length=16, help_text="In the order in which they run.")
    reason = Line()
    max_seconds = Seconds(default=60)

    def validate(self, data: dict[str, Any]) -> state.ProhibitedInterruption:
        return state.ProhibitedInterruption(**data)


class OpenRun(Strict):
    key = Name(help_text="Opening the same key again returns the same run.")
    intent = Remark()
    task = Name(required=False, allow_null=True, help_text="What workers ask for when they claim runs.")
    input = Json(required=False, validators=[kept])
    plan = Plan(required=False)
    context = JsonObject(required=False, validators=[kept])  # type: ignore[assignment]
    parent = Name(required=False, allow_null=True)  # type: ignore[assignment]
    tools = Globs(required=False, allow_null=True, help_text="Narrows the agent's permissions. Globs.")
    credentials = Names(required=False, help_text="What the agent must check again after each hold.")
    heartbeat_seconds = Seconds(required=False, help_text="300, or the agent's limit if that is lower.")
    idle_seconds = Seconds(
        required=False, allow_null=True, help_text="For a conversation: silence this long completes the run."
    )
    pause_points = Globs(required=False, help_text="Tools before which a pause is honoured. Default: all.")
    prohibited_interruptions = ProhibitedInterruption(many=True, required=False, max_length=100)  # type: ignore[call-arg]

    def validate(self, data: dict[str, Any]) -> Opening:
        interruptions = tuple(data.pop("prohibited_interruptions", ()))
        if len({interruption.name for interruption in interruptions}) < len(interruptions):
            raise ValidationError({"prohibited_interruptions": "Each needs a name of its own."})
        if len({interruption.tools[0] for interruption in interruptions}) < len(interruptions):
            raise ValidationError({"prohibited_interruptions": "Each needs a first tool of its own."})
        placed = _take(data, "key", "task", "parent", "plan", "context", "heartbeat_seconds")
        return Opening(declared=state.Declaration(prohibited_interruptions=interruptions, **data), **placed)


class Memo(Strict):
    key = Name()
    value = Json()


class Obligation(Strict):
    what = Line()
    due = Time(required=False, allow_null=True)
    delegate = Name(required=False, allow_null=True)

    def validate(self, data: dict[str, Any]) -> state.Obligation:
        return state.Obligation(**data)


class Checkpoint(Strict):
    key = Name(help_text="A key that the run has used before changes nothing.")
    plan = Plan(required=False)
    context = JsonObject(required=False, validators=[kept])  # type: ignore[assignment]
    next = JsonRemark(required=False, validators=[kept], help_text="What the agent would do next, best as a sentence.")
    obligations = Obligation(many=True, required=False, max_length=MAX_OBLIGATIONS)  # type: ignore[call-arg]

    def validate(self, data: dict[str, Any]) -> events.RunCheckpointed:
        checkpointed = events.RunCheckpointed(**data)
        return replace(checkpointed, obligations=tuple(data["obligations"])) if "obligations" in data else checkpointed


class Heartbeat(Strict):
    attempts = Names(required=False, max_length=10_000, help_text="The leases to renew.")


class Release(Strict):
    seq = Seq(help_text="The run's seq when the agent last asked.")


class Claim(Strict):
    worker = Name()
    tasks = Names(required=False, allow_null=True, help_text="Default: any run of this agent.")
    wait = Wait()


class Finish(Strict):
    outcome = Choice(["completed", "failed"])
    result = Json(default=None)

    def validate(self, data: dict[str, Any]) -> events.RunFinished:
        return events.RunFinished(**data)


# Steps


class Question(Strict):
    prompt = Text()
    schema = Json(required=False, help_text="A JSON Schema that the answer must fit.")

    def validate(self, data: dict[str, Any]) -> state.Question:
        return state.Question(**data)


class Step(Strict):
    key = StepKey(help_text="Names the action within the run, the same on every replay.")
    attempt = Name(help_text="Random. New for each try at executing, and after a restart.")
    tool = Name(required=False)
    args = JsonObject(required=False)
    question = Question(required=False, help_text="In place of tool and args: ask a person, and run nothing.")
    reason = Remark(required=False, allow_null=True, help_text="Shown to people as the agent's own claim.")
    ask = Flag(required=False, help_text="Want a person whatever the policy says.")
    retry_safe = Flag(required=False, help_text="The receiver honours the idempotency key.")
    once = Choice(["agent"], required=False, allow_null=True)
    lease_seconds = Seconds(required=False, help_text="300, or the agent's limit if that is lower.")
    retry = Name(required=False, allow_null=True, help_text="The step's latest attempt, to reopen it.")
    prompt = Name(required=False, help_text="Changes when the run's user gives a new prompt, which ends old denials.")
    defaulted = Names(required=False, help_text="Arguments left at their defaults, which the first call may lack.")
    earlier_keys = Names(required=False, max_length=15, help_text="Keys that a once step may have had before a deploy.")
    seen = Names(required=False, max_length=4, help_text="From the latest go in this process, and in a saved hold.")

    def validate(self, data: dict[str, Any]) -> tuple[StepRequest, tuple[str, ...]]:
        _only_with(data, "question" not in data, "A question has no tool and no arguments.", "tool", "args")
        if "question" not in data:
            if "tool" not in data:
                raise ValidationError({"tool": "Give a tool, or a question."})
            data.setdefault("args", {})
        asked = _take(data, "key", "attempt", "lease_seconds", "retry", "prompt", "defaulted", "earlier_keys")
        seen = data.pop("seen", ())
        return StepRequest(proposal=state.Proposal(**data), **asked), seen


class Undo(Strict):
    tool = Name()
    args = JsonObject(default=dict)

    def validate(self, data: dict[str, Any]) -> state.Call:
        return state.Call(**data)


class Result(Strict):
    key = StepKey()
    attempt = Name()
    outcome = Choice(get_args(state.Outcome))
    result = Json(required=False)
    error = JsonRemark(required=False)
    undo = Undo(required=False, allow_null=True, help_text="The call that would reverse this one.")

    def validate(self, data: dict[str, Any]) -> events.StepReported:
        done = data["outcome"] == "done"
        _only_with(data, done, "Only goes with the outcome done.", "result", "undo")
        _only_with(data, not done, "Does not go with the outcome done.", "error")
        return events.StepReported(**data)


class Reasoned(Strict):
    reason = Remark()


class Settle(Reasoned):
    key = StepKey()
    attempt = Name()
    outcome = Choice(["done", "not_run"])
    result = Json(required=False)

    def validate(self, data: dict[str, Any]) -> events.StepSettled:
        _only_with(data, data["outcome"] == "done", "Only goes with the outcome done.", "result")
        return events.StepSettled(**data)


class Decision(Reasoned):
    decision = Choice(["approve", "deny", "steer", "answer"])
    args = JsonObject(required=False, help_text="For a steer: the whole new set.")
    instruction = Text(required=False, allow_null=True)
    answer = Json(required=False)
    totals = Totals(required=False, help_text="The approval's totals, as the person saw them. Growth makes this 409.")

    def validate(self, data: dict[str, Any]) -> state.Decision:
        kind = data["decision"]
        _only_with(data, kind == "steer", "Only a steer takes new arguments.", "args")
        _only_with(data, kind == "answer", "Only goes with the decision answer.", "answer")
        _only_with(data, kind != "approve", "To approve with an instruction, steer with the same args.", "instruction")
        if kind == "steer" and "args" not in data and not data.get("instruction"):
            raise ValidationError({"args": "A steer needs args, an instruction or both."})
        if kind == "answer" and "answer" not in data:
            raise ValidationError({"answer": "This field is required."})
        return state.Decision(**data)


class Grant(Reasoned):
    key = Name(help_text="Sending the same key again returns the same grant.")
    agent = Name()
    tool = Name(help_text="A glob.")
    when = Text(default="true", help_text="A CEL condition over args and tool.")
    max_uses = Whole(min_value=1, max_value=1_000_000)
    expires_at = Time()

    def validate(self, data: dict[str, Any]) -> state.GrantTerms:
        return state.GrantTerms(**data)


# Control


class Forceful(Reasoned):
    force = Flag(required=False, help_text="Also cut open prohibited interruptions.")


class Pause(Forceful):
    grace_seconds = Seconds(min_value=0, required=False, help_text="Lets a run go on to its next pause point: 0.")

    def validate(self, data: dict[str, Any]) -> PauseOrder:
        return PauseOrder(**data)


class Resume(Reasoned):
    seq = Seq(help_text="The seq that the person saw. A newer pause makes this 409.")


class Reassign(Reasoned):
    owner = Name()


class Edit(Reasoned):
    plan = Plan(required=False)
    context = JsonObject(required=False, validators=[kept])  # type: ignore[assignment]
    instruction = Text(required=False)
    seq = Seq(required=False, help_text="The seq that the person saw. A newer plan or context makes this 409.")

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if not data.keys() & {"plan", "context", "instruction"}:
            raise ValidationError({"instruction": "Give a plan, a context or an instruction."})
        return {"seq": data.pop("seq", None), "edited": events.RunEdited(**data)}


class UndoRun(Reasoned):
    retry = Flag(required=False, help_text="Also queue the undos that failed or were denied before.")
    seq = Seq(required=False, help_text="The seq that the person saw. A newer effect makes this 409.")

    def validate(self, data: dict[str, Any]) -> UndoOrder:
        return UndoOrder(**data)


class Recheck(Strict):
    seq = Seq(help_text="The seq of the recheck verdict.")
    credentials = Flags(default=dict)


# Dormancy


class Sleep(Strict):
    key = Name(help_text="Names the sleep, the same on every replay. The first request fixes its terms.")
    type = Choice(get_args(SleepType))
    reason = Remark()
    resume_condition = Remark()
    max_seconds = Seconds()
    safety_contact = Name(help_text="The person who is told if the run does not come back.")
    signal = Name(required=False, allow_null=True, help_text="The name of a signal that ends it early.")
    heartbeat_seconds = Seconds(required=False, allow_null=True, help_text="Promises heartbeats while asleep.")
    notes = Json(required=False, help_text="Given back on waking.")
    obligations = Obligation(many=True, required=False, max_length=MAX_OBLIGATIONS)  # type: ignore[call-arg]

    def validate(self, data: dict[str, Any]) -> SleepRequest:
        promised = tuple(data.pop("obligations", ()))
        asked = _take(data, "key", "notes")
        return SleepRequest(terms=state.SleepTerms(**data), obligations=promised, **asked)


class Wake(Reasoned):
    key = Name(help_text="The sleep's key.")


class Signal(Strict):
    key = Name(help_text="A key that was used before changes nothing.")
    name = Name()
    data = Json(required=False)  # type: ignore[assignment]
    reason = Remark(required=False, help_text="Required of a person.")

    def validate(self, data: dict[str, Any]) -> events.SignalReceived:
        return events.SignalReceived(**data)


class ExtendBudget(Reasoned):
    key = Name(help_text="A key that was used before changes nothing.")
    count = Whole(min_value=0, max_value=1_000_000, required=False, help_text="More sleeps.")
    seconds = Seconds(min_value=0, required=False, help_text="More time asleep.")

    def validate(self, data: dict[str, Any]) -> events.BudgetExtended:
        if not (data.get("count") or data.get("seconds")):
            raise ValidationError({"count": "Give a count, seconds or both."})
        return events.BudgetExtended(**data)
