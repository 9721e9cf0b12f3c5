"""Request bodies with markup in every field that takes text, built from the API's own request shapes."""

from rest_framework import serializers

from approvals.api import serializers as requests
from approvals.commands import control, dormancy, fields
from approvals.interop.hooks import payloads
from tests.support.api import Run

# It breaks out at once, since lists show only the start of a text. `.invalid` is nobody's domain.
MARKUP = (
    '\u202e"\'><x-planted>{{7|add:5800}}</textarea></script><img src=x onerror=planted=1>" data-planted="'
    "\r\nBcc: a@planted.invalid [a](//planted.invalid) *b* `c` <!channel> <@U1> <at>d</at> {%debug%}{0}\u2066"
)
_PLAIN = (
    serializers.IntegerField,
    serializers.FloatField,
    fields.Flag,
    fields.Time,
    serializers.ChoiceField,
    serializers.RegexField,
)


class Planter:
    """`texts` holds what went into each field, which starts with a label of its own."""

    def __init__(self, planted=MARKUP):
        self.planted = planted
        self.texts = {}
        self.shapes = set()

    def text(self, shape, name):
        return self.texts.setdefault((shape, name), f"F{len(self.texts):03}{self.planted}")

    def body(self, shape, **given):
        """`given` is for fields that take no text, or must name something real. `...` leaves one out."""
        self.shapes.add(shape)
        planted = {
            name: self._value(shape, name, field)
            for name, field in shape().fields.items()
            if name not in given and not isinstance(field, _PLAIN)
        }
        return {name: value for name, value in {**planted, **given}.items() if value is not ...}

    def unplanted(self):
        every = ((shape, name, field) for shape in self.shapes for name, field in shape().fields.items())
        return {
            f"{shape.__name__}.{name}"
            for shape, name, field in every
            if (shape, name) not in self.texts and not isinstance(field, (*_PLAIN, serializers.BaseSerializer))
        }

    def _value(self, shape, name, field):
        if isinstance(field, serializers.ListSerializer):
            return [self.body(type(field.child))]
        if isinstance(field, serializers.Serializer):
            return self.body(type(field))
        text = self.text(shape, name)
        match field:
            case fields.AbsolutePath():
                return f"/{text}"
            case fields.Links():
                return {f"/{text}": f"/{text}"}
            case fields.Text():
                return text
            case fields.Names():
                return [text]
            case fields.Flags():
                return {text: False}
            case fields.Plan():
                return [text, {text: text}]
            case fields.Json() | fields.JsonObject():
                return {text: text, "nested": [{text: text}]}
        raise AssertionError(f"Say how to plant markup in {shape.__name__}.{name}.")


def misbehave(team, plant):
    """An agent uses every route that it has, and leaves its runs in every state that a page shows."""

    def open_run(suffix, parent=None):
        interruption = plant.body(requests.ProhibitedInterruption)
        body = plant.body(requests.OpenRun, parent=parent, step=..., prohibited_interruptions=[interruption])
        return Run(
            team.agent,
            team.agent.post("/runs", **{**body, "key": body["key"] + suffix, "tools": [*body["tools"], "*"]})["id"],
        )

    def ask(run, suffix, **given):
        body = plant.body(requests.Step, **{"question": ..., "trace": "a" * 32, **given})
        body["key"] += suffix
        return {"key": body["key"], "attempt": body["attempt"]}, run.post("steps", **body)

    def report(run, step, outcome, **given):
        run.post("results", **{**plant.body(requests.Result, outcome=outcome, **given), **step})

    def promises():
        return [plant.body(requests.Obligation, delegate=team.owner.name)]

    def sleep(run, **given):
        run.post(
            "sleep",
            **plant.body(
                requests.Sleep, type="predictive", safety_contact=team.owner.name, obligations=promises(), **given
            ),
        )

    busy = open_run("busy")
    busy.post("memos", **plant.body(requests.Memo))
    busy.post("checkpoint", **plant.body(requests.Checkpoint, obligations=promises()))
    busy.post("heartbeat", **plant.body(requests.Heartbeat))
    busy.post("signals", **plant.body(dormancy.Signal))
    report(busy, ask(busy, "done")[0], "done", error=...)
    for outcome in ("failed", "unknown"):
        report(busy, ask(busy, outcome)[0], outcome, result=..., undo=...)
    ask(busy, "held", ask=True)
    question = plant.body(requests.Question)
    text = plant.text(requests.Question, "schema")
    member = {"title": text, "description": text, "enum": [text, {text: text}]}
    question["schema"] = {"properties": {text: member, f"{text}2": {"type": "array", "items": member}}}
    assert ask(busy, "question", question=question, tool=..., args=...)[1]["verdict"] == "wait"
    team.owner.decide(ask(busy, "steered", ask=True)[1], "steer", args={"plain": 1})
    busy.post("pause", **plant.body(control.Pause, grace_seconds=0))
    ask(busy, "stopped")

    sleeper = open_run("asleep")
    ended = open_run("ended", sleeper.id)
    ended.post("finish", **plant.body(requests.Finish, outcome="failed"))
    open_run("aborted", sleeper.id).post("abort", **plant.body(control.Abort))
    sleep(sleeper, max_seconds=3600)
    sleep(open_run("over budget"), max_seconds=10**7)

    claimed = open_run("claimed")
    claimed.post("release", **plant.body(requests.Release, seq=claimed.read()["seq"]))
    claim = plant.body(requests.Claim)
    assert team.agent.post("/runs/claim", **{**claim, "tasks": [*claim["tasks"], claimed.read()["task"]]})
    recheck = plant.body(requests.Recheck, seq=claimed.read()["seq"])
    claimed.post("recheck", **{**recheck, "credentials": {claimed.read()["credentials"][0]: False}})

    ids = {"session_id": "s", "tool_use_id": "t"}
    for event in ("UserPromptSubmit", "PreToolUse", "PostToolUseFailure", "PostToolUse", "PostToolBatch", None):
        calls = [plant.body(payloads.EndedCall, tool_use_id="t")]
        named = {"hook_event_name": event} if event else {}
        named |= {"agent_id": ...} if event == "UserPromptSubmit" else {}  # a subagent's is not the user's
        team.agent.post("/claude/hooks", **plant.body(payloads.HookEvent, **ids, **named, tool_calls=calls))
    team.agent.post("/claude/declined", **plant.body(payloads.DeclinedCalls, session_id="s"))
    place = {name: f"/{plant.text(payloads.Machine, name)}" for name in ("project", "home", "directory")}
    link = f"/{plant.text(payloads.Machine, 'links')}"
    machine = plant.body(payloads.Machine, host="codex", links={link: link}, **place)
    asking = {**ids, "session_id": "another", "hook_event_name": "PreToolUse", "tool_calls": ...}
    team.agent.post("/hook", **plant.body(payloads.HookEvent, **asking, agentpause=machine))
