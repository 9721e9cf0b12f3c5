"""What the portal does at each of a host's events."""

from functools import partial
from typing import Any

from approvals.access import Caller
from approvals.commands import conversations
from approvals.domain.context import CommandContext
from approvals.domain.records import Run, Step
from approvals.domain.runs import lifecycle
from approvals.domain.steps.verdicts import Verdict
from approvals.interop.hooks import answers, calls, gate, reports
from approvals.interop.hooks.calls import Call
from approvals.interop.hooks.payloads import absolute, excerpt
from approvals.interop.hooks.reports import Ending
from approvals.models.store import stored_state
from audit.jsontext import same

Event = dict[str, Any]
LONGEST_INTENT = 200


class Conversation:
    def __init__(self, caller: Caller, host: str, session_id: str) -> None:
        self.caller = caller
        self.host = host
        self.name = f"{host}:{session_id}"

    def before_call(self, event: Event, idle_seconds: int) -> tuple[Run, Verdict]:
        if event["tool_name"] == "apply_patch" and "parent_tool_use_id" in event:
            self._conclude([event["parent_tool_use_id"]], reports.MADE_A_PATCH)
        machine = event.get("agentpause", {})
        call = Call(
            host=self.host,
            id=event["tool_use_id"],
            tool=event["tool_name"],
            args=event["tool_input"],
            directory=machine.get("directory") or absolute(event.get("cwd")),
            links=machine.get("links", {}),
            untracked=machine.get("untracked", {}),
            subagent=excerpt(str(event.get("agent_type") or event["agent_id"])) if event.get("agent_id") else None,
        )
        rule = partial(gate.ask, conversation=self.name, call=call)
        return conversations.go_on(
            self.caller,
            self.name,
            rule,
            intent=None,
            idle_seconds=idle_seconds,
            proposal=call.proposal,
            **_place(event),
        )

    def after_call(self, event: Event, ending: Ending) -> list[str]:
        """Returns what the model is to be told. Gemini CLI takes no note before a call, so it gets that one now."""
        state, runs, call_id = stored_state(), self._runs(), event["tool_use_id"]
        if self.host == "gemini":
            call_id = calls.id_by_content(runs, event["tool_name"], event["tool_input"])
        if not (step := call_id and calls.step_of(state, runs, call_id)):
            return []

        def report(ctx: CommandContext, run: Run) -> Step:
            # Chosen again under the lock, since the report of an identical call may have taken that one meanwhile.
            again = self.host == "gemini" and calls.id_by_content([run], event["tool_name"], event["tool_input"])
            return reports.report(ctx, run, again or call_id, ending, event["tool_input"])

        step = conversations.look_back(self.caller, state.run(step.run), report)
        if self.host != "gemini":
            return []
        steered = not same(step.args, step.proposal.args)
        return [answers.granted({"args": step.args, "instruction": step.instruction}, steered)]

    def after_batch(self, event: Event) -> list[str]:
        """Every call of one of the model's turns is over. Returns what the model is to be told."""
        shown = {call["tool_use_id"]: call.get("tool_response") for call in event.get("tool_calls", ())}

        def infer(ctx: CommandContext, run: Run) -> None:
            for call_id, text in shown.items():
                reports.infer(ctx, run, call_id, text)

        def move_on(ctx: CommandContext, run: Run) -> list[str]:
            if run.ending:
                return []
            calls.leave_open(ctx, run, set(shown))
            return [] if event.get("agent_id") else gate.deliver_edits(ctx, run)

        if not (run := self._newest_run()):
            return []
        if run.leases or run.unknown:
            conversations.look_back(self.caller, run, infer)
        return conversations.look_back(self.caller, run, move_on)

    def on_prompt(self, event: Event, idle_seconds: int) -> list[str]:
        prompt = excerpt(str(event.get("prompt") or "")).strip()
        intent = " ".join(prompt.split())
        intent = intent if len(intent) <= LONGEST_INTENT else intent[:LONGEST_INTENT] + "…"

        def rule(ctx: CommandContext, run: Run) -> list[str]:
            if run.ending:
                return []
            is_news = prompt != run.declared.intent or run.hold_seq
            if prompt and is_news and not reports.NOT_THE_USER.match(prompt):
                lifecycle.remember(ctx, run, f"{calls.PROMPT}{run.seq}", prompt)
            calls.leave_open(ctx, run)
            return gate.deliver_edits(ctx, run) + gate.decided(ctx, run)

        place = _place(event)
        return conversations.go_on(self.caller, self.name, rule, intent=intent, idle_seconds=idle_seconds, **place)[1]

    def on_stop(self) -> None:
        if run := self._newest_run():
            conversations.look_back(self.caller, run, reports.end_turn)

    def decline(self, call_ids: list[str]) -> None:
        self._conclude(call_ids, reports.DECLINED)

    def _conclude(self, call_ids: list[str], ending: Ending) -> None:
        def rule(ctx: CommandContext, run: Run) -> None:
            for call_id in call_ids:
                reports.conclude(ctx, run, call_id, ending)

        for run in self._runs():
            if run.leases or run.unknown:
                conversations.look_back(self.caller, run, rule)

    def _newest_run(self) -> Run | None:
        return next(iter(self._runs()), None)

    def _runs(self) -> list[Run]:
        return conversations.runs_of(stored_state(), self.caller.name, self.name)


def _place(event: Event) -> dict[str, Any]:
    """The project and the home. An `http` hook tells only where Claude is, and where it keeps its transcript."""
    if machine := event.get("agentpause"):
        return {"project": machine["project"], "home": machine["home"]}
    home = str(event.get("transcript_path")).rpartition("/.claude/projects/")[0]
    return {"project": absolute(event.get("cwd")), "home": absolute(home)}
