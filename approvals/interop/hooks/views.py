"""The routes that the hooks post to."""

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
from approvals.interop.hooks import answers, calls, gate, payloads, reports
from approvals.interop.hooks.answers import HookAnswer
from approvals.interop.hooks.conversation import Conversation, Event
from approvals.live.topics import provisional
from approvals.models.store import stored_state
from audit.jsontext import same

WAIT_SECONDS = 50
CALL, MODE = "Agentpause-Call", "Agentpause-Mode"
_HEADLESS = ("sdk-cli", "sdk-py", "sdk-ts")


class Hooks(Endpoint):
    parser_classes = [payloads.ForgivingParser]

    @describe("answer_claude_hook", "Claude", HookAnswer, body=payloads.HookEvent, query=payloads.HookOptions)
    def post(self, request: Request) -> Response:
        """The URL of Claude Code's `http` hooks, for every event. A denial is a 200, and `{}` is no objection."""
        access.require_agent(self.caller)
        return self.answer("claude", self.body(payloads.HookEvent))

    def answer(self, host: str, event: Event) -> Response:
        options = self.query(payloads.HookOptions)
        conversation, notes = Conversation(self.caller, host, event["session_id"]), []
        if declined := event.get("agentpause", {}).get("declined"):
            conversation.decline(declined)
        match event["hook_event_name"]:
            case "PreToolUse":
                return self._gate(host, event, options, *conversation.before_call(event, options["idle_seconds"]))
            case "PostToolUse":
                ending = reports.of_response(host, event["tool_name"], event.get("tool_response"))
                notes = conversation.after_call(event, ending)
            case "PostToolUseFailure":
                ending = reports.of_failure(event["tool_name"], event.get("error"), event.get("is_interrupt", False))
                conversation.after_call(event, ending)
            case "PostToolBatch":
                notes = conversation.after_batch(event)
            case "UserPromptSubmit" if not event.get("agent_id"):
                notes = conversation.on_prompt(event, options["idle_seconds"])
            case "Stop":
                conversation.on_stop()
        return Response(answers.tell(host, self.sent["hook_event_name"], *notes))

    def _gate(self, host: str, event: Event, options: dict[str, Any], run: Run, verdict: Verdict) -> Response:
        if verdict.kind == "go":
            tool, asked, granted = event["tool_name"], event["tool_input"], verdict.details["args"]
            note = answers.granted(verdict.details, steered=not calls.are_alike(tool, asked, granted))
            args = None if same(asked, granted) else granted
            return Response(answers.tell(host, self.sent["hook_event_name"], note, args=args), headers={CALL: "go"})
        reason = answers.not_run(host, run, verdict, self._link(run, verdict))
        if verdict.kind not in gate.HOLDS:
            refusal = answers.refuse(host, "deny", reason, stop=verdict.kind == "ended")
            return Response(refusal, headers={CALL: "refused"})
        defers = host == "claude" and self._may_defer(event)
        refusal = answers.refuse(host, "defer" if defers else "deny", reason)
        held = Response(refusal, headers={CALL: "deferred" if defers else "held"})
        return provisional(held, run.stream, options.get("wait", 0 if defers else WAIT_SECONDS))

    def _may_defer(self, event: Event) -> bool:
        """An interactive session ignores `defer` and runs the call. A subagent drops it without a word."""
        headers = self.request.headers
        headless = headers.get("Claude-Entrypoint") in _HEADLESS
        return headers.get("Agentpause-Defer") == "1" and headless and not event.get("agent_id")

    def _link(self, run: Run, verdict: Verdict) -> str:
        page, name = ("decision", verdict.details["approval"]) if verdict.kind == "wait" else ("run", run.id)
        return public_link(f"admin:{page}", name, address=portal_address(self.request))


class CommandHooks(Hooks):
    @describe("answer_hook", "Hooks", HookAnswer, body=payloads.CommandEvent, query=payloads.HookOptions)
    def post(self, request: Request) -> Response:
        """For `agentpause-hook`: a host's event, and the answer in that host's shape.

        The header `Agentpause-Mode` gives the agent's mode. Before a call, `Agentpause-Call` is `go`, `held`,
        `deferred` or `refused`.
        """
        access.require_agent(self.caller)
        event = self.body(payloads.CommandEvent)
        response = self.answer(event["agentpause"]["host"], event)
        response[MODE] = stored_state().agent(self.caller.name).settings.mode
        return response


class Declined(Endpoint):
    @describe("report_declined_calls", "Claude", HookAnswer, body=payloads.DeclinedCalls)
    def post(self, request: Request) -> Response:
        """The developer declined these calls at Claude's own prompt, for which Claude has no event."""
        access.require_agent(self.caller)
        body = self.body(payloads.DeclinedCalls)
        Conversation(self.caller, "claude", body["session_id"]).decline(body["tool_use_ids"])
        return Response(HookAnswer())


_ENDPOINTS = {"claude/hooks": Hooks, "claude/declined": Declined, "hook": CommandHooks}

urlpatterns = [
    *(path(f"api/v1/{route}", view.as_view()) for route, view in _ENDPOINTS.items()),
    *(path(f"api/v1/{route}/", view.as_view(schema=None)) for route, view in _ENDPOINTS.items()),
]
