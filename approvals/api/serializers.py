"""What agents send, and what lists take in their query strings. A person's commands are their own serializers."""

from typing import Any, get_args

from msgspec.structs import replace
from rest_framework import serializers
from rest_framework.serializers import ValidationError

from approvals.api.pages import MOST_BY_SEQ
from approvals.commands.fields import (
    MAX_SEQ,
    AbsolutePath,
    Choice,
    Flag,
    Flags,
    Globs,
    Integer,
    Json,
    JsonObject,
    JsonRemark,
    Line,
    Links,
    Name,
    Names,
    Plan,
    Remark,
    Seconds,
    Seq,
    StepKey,
    StrictSerializer,
    Text,
    Time,
    TraceId,
    Wait,
    kept,
    only_with,
)
from approvals.domain import events, records
from approvals.domain.approvals.records import ApprovalStatus
from approvals.domain.dormancy.obligations import MAX_OBLIGATIONS
from approvals.domain.dormancy.records import SleepType
from approvals.domain.dormancy.sleeping import SleepRequest
from approvals.domain.runs.lifecycle import Opening
from approvals.domain.runs.records import Status
from approvals.domain.steps.asking import StepRequest

MOST_IN_A_BATCH = 32
_HISTORY = "Adds the first page of the run's steps, memos and sleeps, unless nothing is left to replay."


def _take(data: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: data.pop(name) for name in names if name in data}


# Steps


class Question(StrictSerializer):
    prompt = Text()
    schema = Json(required=False, help_text="A JSON Schema that the answer must fit.")

    def validate(self, data: dict[str, Any]) -> records.Question:
        return records.Question(**data)


class Step(StrictSerializer):
    key = StepKey(help_text="Names the action within the run, the same on every replay.")
    attempt = Name(help_text="Random. New for each try at executing, and after a restart.")
    tool = Name(required=False)
    args = JsonObject(required=False)
    question = Question(required=False, help_text="In place of tool and args: ask a person, and run nothing.")
    reason = Remark(required=False, allow_null=True, help_text="Shown to people as the agent's own claim.")
    directory = AbsolutePath(required=False, allow_null=True, help_text="Where it would run. Default: the project.")
    links = Links(required=False, help_text="Where each symbolic link that the call names leads.")
    untracked = Flags(required=False, help_text="Untracked files that may hold credentials: does git ignore each?")
    ask = Flag(required=False, help_text="Want a person whatever the policy says.")
    retry_safe = Flag(required=False, help_text="The receiver honours the idempotency key.")
    once = Choice(["agent"], required=False, allow_null=True)
    lease_seconds = Seconds(required=False, help_text="300, or the agent's limit if that is lower.")
    retry = Name(required=False, allow_null=True, help_text="The step's latest attempt, to reopen it.")
    prompt = Name(required=False, help_text="Changes when the run's user gives a new prompt, which ends old denials.")
    defaulted = Names(required=False, help_text="Arguments left at their defaults, which the first call may lack.")
    earlier_keys = Names(required=False, max_length=15, help_text="Keys that a once step may have had before a deploy.")
    trace = TraceId(required=False, help_text="The OpenTelemetry trace that the call is in.")
    seen = Names(required=False, max_length=4, help_text="From the latest go in this process, and in a saved hold.")
    release = Seq(required=False, help_text="If the verdict is `wait`, also releases the run, with this as the seq.")

    def validate(self, data: dict[str, Any]) -> tuple[StepRequest, tuple[str, ...]]:
        only_with(data, "question" not in data, "A question has no tool and no arguments.", "tool", "args")
        if "question" not in data:
            if "tool" not in data:
                raise ValidationError({"tool": "Give a tool, or a question."})
            data.setdefault("args", {})
        asked = _take(data, *StepRequest.__struct_fields__)
        seen = data.pop("seen", ())
        return StepRequest(proposal=records.Proposal(**data), **asked), seen


class Undo(StrictSerializer):
    tool = Name()
    args = JsonObject(default=dict)

    def validate(self, data: dict[str, Any]) -> records.Call:
        return records.Call(**data)


class Result(StrictSerializer):
    key = StepKey()
    attempt = Name()
    outcome = Choice(get_args(records.Outcome))
    result = Json(required=False)
    error = JsonRemark(required=False)
    undo = Undo(required=False, allow_null=True, help_text="The call that would reverse this one.")

    def validate(self, data: dict[str, Any]) -> events.StepReported:
        done = data["outcome"] == "done"
        only_with(data, done, "Only goes with the outcome done.", "result", "undo")
        only_with(data, not done, "Does not go with the outcome done.", "error")
        return events.StepReported(**data)


class Batch(StrictSerializer):
    results = Result(many=True, default=list, max_length=MOST_IN_A_BATCH)  # type: ignore[call-arg]
    steps = Step(many=True, default=list, max_length=MOST_IN_A_BATCH)  # type: ignore[call-arg]


# Runs


class ProhibitedInterruption(StrictSerializer):
    name = Name()
    tools = Names(min_length=1, max_length=16, help_text="In the order in which they run.")
    reason = Line()
    max_seconds = Seconds(default=60)

    def validate(self, data: dict[str, Any]) -> records.ProhibitedInterruption:
        return records.ProhibitedInterruption(**data)


class OpenRun(StrictSerializer):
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
    project = AbsolutePath(required=False, allow_null=True, help_text="The directory that it works in.")
    home = AbsolutePath(required=False, allow_null=True, help_text="What ~ stands for in its calls.")
    pause_points = Globs(required=False, help_text="Tools before which a pause is honoured. Default: all.")
    prohibited_interruptions = ProhibitedInterruption(many=True, required=False, max_length=100)  # type: ignore[call-arg]
    history = Flag(default=False, help_text=_HISTORY)
    step = Step(required=False, help_text="Also asks for this step. The run's `step` then has the answer.")

    def validate(self, data: dict[str, Any]) -> tuple[Opening, dict[str, Any]]:
        also = _take(data, "history", "step")
        interruptions = tuple(data.pop("prohibited_interruptions", ()))
        if len({interruption.name for interruption in interruptions}) < len(interruptions):
            raise ValidationError({"prohibited_interruptions": "Each needs a name of its own."})
        if len({interruption.tools[0] for interruption in interruptions}) < len(interruptions):
            raise ValidationError({"prohibited_interruptions": "Each needs a first tool of its own."})
        placed = _take(data, "key", "task", "parent", "plan", "context", "heartbeat_seconds")
        return Opening(declared=records.Declaration(prohibited_interruptions=interruptions, **data), **placed), also


class Memo(StrictSerializer):
    key = Name()
    value = Json()


class Obligation(StrictSerializer):
    what = Line()
    due = Time(required=False, allow_null=True)
    delegate = Name(required=False, allow_null=True)

    def validate(self, data: dict[str, Any]) -> records.Obligation:
        return records.Obligation(**data)


class Checkpoint(StrictSerializer):
    key = Name(help_text="A key that the run has used before changes nothing.")
    plan = Plan(required=False)
    context = JsonObject(required=False, validators=[kept])  # type: ignore[assignment]
    next = JsonRemark(required=False, validators=[kept], help_text="What the agent would do next, best as a sentence.")
    obligations = Obligation(many=True, required=False, max_length=MAX_OBLIGATIONS)  # type: ignore[call-arg]

    def validate(self, data: dict[str, Any]) -> events.RunCheckpointed:
        checkpointed = events.RunCheckpointed(**data)
        return replace(checkpointed, obligations=tuple(data["obligations"])) if "obligations" in data else checkpointed


class Heartbeat(StrictSerializer):
    attempts = Names(required=False, max_length=10_000, help_text="The leases to renew.")


class Release(StrictSerializer):
    seq = Seq(help_text="The run's seq when the agent last asked.")


class Claim(StrictSerializer):
    worker = Name()
    tasks = Names(required=False, allow_null=True, help_text="Default: any run of this agent.")
    history = Flag(default=False, help_text=_HISTORY)
    wait = Wait()


class Finish(StrictSerializer):
    outcome = Choice(["completed", "failed"])
    result = Json(default=None)
    seq = Seq(required=False, help_text="The run's seq when the agent read it. 409 if a person has changed it since.")

    def validate(self, data: dict[str, Any]) -> tuple[events.RunFinished, int | None]:
        return events.RunFinished(data["outcome"], data["result"]), data.get("seq")


# Grants and rechecks


class Grant(StrictSerializer):
    reason = Remark()
    key = Name(help_text="Sending the same key again returns the same grant.")
    agent = Name()
    tool = Name(help_text="A glob.")
    when = Text(default="true", help_text="A CEL condition over args and tool.")
    max_uses = Integer(min_value=1, max_value=1_000_000)
    expires_at = Time()
    acts_for = Name(required=False, allow_null=True, help_text="Only the calls that are made for this person.")
    project = AbsolutePath(required=False, allow_null=True, help_text="Only the calls in this project.")

    def validate(self, data: dict[str, Any]) -> records.GrantTerms:
        return records.GrantTerms(**data)


class Recheck(StrictSerializer):
    seq = Seq(help_text="The seq of the recheck verdict.")
    credentials = Flags(default=dict)


# Dormancy


class Sleep(StrictSerializer):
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
        return SleepRequest(terms=records.SleepTerms(**data), obligations=promised, **asked)


# Query strings


class After(StrictSerializer):
    after = serializers.IntegerField(min_value=0, max_value=MAX_SEQ, default=0, help_text="A seq.")


class RunQuery(After):
    wait = Wait()
    history = serializers.BooleanField(default=False, help_text=_HISTORY)


class SeqPage(After):
    limit = serializers.IntegerField(min_value=1, max_value=MOST_BY_SEQ, default=2000)


class CursorPage(StrictSerializer):
    cursor = Name(required=False, help_text="From `next`.")
    limit = serializers.IntegerField(min_value=1, max_value=500, default=100)


class RunFilter(CursorPage):
    status = Choice(get_args(Status), required=False, allow_blank=True)
    liveness = Choice(["ok", "lost"], required=False, allow_blank=True)
    agent = serializers.CharField(required=False, allow_blank=True)
    acts_for = serializers.CharField(required=False, allow_blank=True)
    project = serializers.CharField(required=False, allow_blank=True)
    parent = serializers.CharField(required=False, allow_blank=True)  # type: ignore[assignment]


class ApprovalFilter(CursorPage):
    status = Choice(get_args(ApprovalStatus), required=False, allow_blank=True)
    run = serializers.CharField(required=False, allow_blank=True)


class EscalationFilter(CursorPage):
    status = Choice(["open", "acknowledged", "resolved"], required=False, allow_blank=True)
    run = serializers.CharField(required=False, allow_blank=True)


class GrantFilter(CursorPage):
    agent = serializers.CharField(required=False, allow_blank=True)
