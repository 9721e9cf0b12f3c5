"""The routes that Claude's hooks post to."""

from typing import Any

from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from approvals import access
from approvals.api.base import Endpoint
from approvals.api.schema import describe
from approvals.browsers import portal_address, public_link
from approvals.domain.records import Run
from approvals.domain.steps.verdicts import Verdict
from approvals.interop.claude import answers, calls, payloads, reports
from approvals.interop.claude.answers import HookAnswer
from approvals.interop.claude.hooks import Conversation, Event
from approvals.interop.claude.payloads import excerpt
from approvals.live.topics import provisional
from audit.jsontext import same

WAIT_SECONDS = 50
_HOLDS = ("wait", "paused", "dormant")
_HEADLESS = ("sdk-cli", "sdk-py", "sdk-ts")


class Hooks(Endpoint):
    parser_classes = [payloads.ForgivingParser]

    @describe("answer_claude_hook", "Claude", HookAnswer, body=payloads.HookEvent, query=payloads.HookOptions)
    def post(self, request: Request) -> Response:
        """The URL of Claude Code's `http` hooks, for every event. A denial is a 200, and `{}` is no objection."""
        access.require_agent(self.caller)
        event, options = self.body(payloads.HookEvent), self.query(payloads.HookOptions)
        conversation, notes = Conversation(self.caller, event["session_id"]), []
        match event["hook_event_name"]:
            case "PreToolUse":
                return self._gate(event, options, *conversation.before_call(event, options["idle_seconds"]))
            case "PostToolUse":
                conversation.after_call(event, reports.Ending("done", excerpt(event.get("tool_response"))))
            case "PostToolUseFailure":
                ending = reports.of_failure(event["tool_name"], event.get("error"), event.get("is_interrupt", False))
                conversation.after_call(event, ending)
            case "PostToolBatch":
                notes = conversation.after_batch(event)
            case "UserPromptSubmit":
                notes = conversation.on_prompt(event, options["idle_seconds"])
            case "Stop":
                conversation.on_stop()
        return Response(answers.tell(event["hook_event_name"], *notes))

    def _gate(self, event: Event, options: dict[str, Any], run: Run, verdict: Verdict) -> Response:
        if verdict.kind == "go":
            tool, asked, granted = event["tool_name"], event["tool_input"], verdict.details["args"]
            note = answers.granted(verdict, steered=not calls.are_alike(tool, asked, granted))
            return Response(answers.tell("PreToolUse", note, updated_input=None if same(asked, granted) else granted))
        reason = answers.not_run(run, verdict, self._link(run, verdict))
        if verdict.kind not in _HOLDS:
            return Response(answers.refuse("deny", reason, stop=verdict.kind == "ended"))
        defers = self._may_defer(event)
        held = Response(answers.refuse("defer" if defers else "deny", reason))
        return provisional(held, run.stream, options.get("wait", 0 if defers else WAIT_SECONDS))

    def _may_defer(self, event: Event) -> bool:
        """An interactive session ignores `defer` and runs the call. A subagent drops it without a word."""
        headers = self.request.headers
        headless = headers.get("Claude-Entrypoint") in _HEADLESS
        return headers.get("Agentpause-Defer") == "1" and headless and not event.get("agent_id")

    def _link(self, run: Run, verdict: Verdict) -> str:
        page, name = ("decision", verdict.details["approval"]) if verdict.kind == "wait" else ("run", run.id)
        return public_link(f"admin:{page}", name, address=portal_address(self.request))


class Declined(Endpoint):
    @describe("report_declined_calls", "Claude", HookAnswer, body=payloads.DeclinedCalls)
    def post(self, request: Request) -> Response:
        """The developer declined these calls at Claude's own prompt, for which Claude has no event."""
        access.require_agent(self.caller)
        body = self.body(payloads.DeclinedCalls)
        Conversation(self.caller, body["session_id"]).decline(body["tool_use_ids"])
        return Response(HookAnswer())


_ENDPOINTS = {"hooks": Hooks, "declined": Declined}

urlpatterns = [
    *(path(f"api/v1/claude/{route}", view.as_view()) for route, view in _ENDPOINTS.items()),
    *(path(f"api/v1/claude/{route}/", view.as_view(schema=None)) for route, view in _ENDPOINTS.items()),
]
