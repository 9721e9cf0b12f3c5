"""What the portal does at each of Claude's events."""

from functools import partial
from typing import Any

from approvals.access import Caller
from approvals.actions import conversations
from approvals.contract import runs
from approvals.contract.state import Run
from approvals.contract.turn import Turn
from approvals.contract.verdicts import Verdict
from approvals.interop.claude import calls, gate, reports
from approvals.interop.claude.calls import Call
from approvals.interop.claude.excerpts import excerpt
from approvals.interop.claude.reports import Ending
from approvals.models.store import stored_world

Event = dict[str, Any]
LONGEST_INTENT = 200


class Conversation:
    def __init__(self, caller: Caller, session_id: str) -> None:
        self.caller = caller
        self.name = f"claude:{session_id}"

    def before_call(self, event: Event, idle_seconds: int) -> tuple[Run, Verdict]:
        call = Call(
            id=event["tool_use_id"],
            tool=event["tool_name"],
            args=event["tool_input"],
            directory=excerpt(str(event.get("cwd"))),
            subagent=excerpt(str(event.get("agent_type") or event["agent_id"])) if event.get("agent_id") else None,
        )
        rule = partial(gate.ask, conversation=self.name, call=call)
        return conversations.go_on(self.caller, self.name, rule, intent=None, idle_seconds=idle_seconds)

    def after_call(self, event: Event, ending: Ending) -> None:
        world = stored_world()
        if step := calls.step_of(world, self._runs(), event["tool_use_id"]):
            rule = partial(reports.report, call_id=event["tool_use_id"], ending=ending, ran_with=event["tool_input"])
            conversations.look_back(self.caller, world.run(step.run), rule)

    def after_batch(self, event: Event) -> list[str]:
        """Every call of one of the model's turns is over. Returns what the model is to be told."""
        shown = {call["tool_use_id"]: call.get("tool_response") for call in event.get("tool_calls", ())}

        def infer(turn: Turn, run: Run) -> None:
            for call_id, text in shown.items():
                reports.infer(turn, run, call_id, text)

        def move_on(turn: Turn, run: Run) -> list[str]:
            if run.ending:
                return []
            calls.leave_open(turn, run, set(shown))
            return [] if event.get("agent_id") else gate.deliver_edits(turn, run)

        if not (run := self._newest_run()):
            return []
        if run.leases or run.unknown:
            conversations.look_back(self.caller, run, infer)
        return conversations.look_back(self.caller, run, move_on)

    def on_prompt(self, event: Event, idle_seconds: int) -> list[str]:
        prompt = excerpt(str(event.get("prompt") or "")).strip()
        intent = " ".join(prompt.split())
        intent = intent if len(intent) <= LONGEST_INTENT else intent[:LONGEST_INTENT] + "…"

        def rule(turn: Turn, run: Run) -> list[str]:
            if run.ending:
                return []
            is_news = prompt != run.declared.intent or run.hold_seq
            if prompt and is_news and not reports.NOT_THE_USER.match(prompt):
                runs.remember(turn, run, f"{calls.PROMPT}{run.seq}", prompt)
            calls.leave_open(turn, run)
            return gate.deliver_edits(turn, run) + gate.decided(turn, run)

        return conversations.go_on(self.caller, self.name, rule, intent=intent, idle_seconds=idle_seconds)[1]

    def on_stop(self) -> None:
        if run := self._newest_run():
            conversations.look_back(self.caller, run, reports.end_turn)

    def decline(self, call_ids: list[str]) -> None:
        def rule(turn: Turn, run: Run) -> None:
            for call_id in call_ids:
                reports.conclude(turn, run, call_id, reports.DECLINED)

        for run in self._runs():
            if run.leases or run.unknown:
                conversations.look_back(self.caller, run, rule)

    def _newest_run(self) -> Run | None:
        return next(iter(self._runs()), None)

    def _runs(self) -> list[Run]:
        return conversations.runs_of(stored_world(), self.caller.name, self.name)
