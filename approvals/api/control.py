from rest_framework.request import Request
from rest_framework.response import Response

from approvals import access
from approvals.actions import control, restores
from approvals.api import requests, responses
from approvals.api.base import Endpoint
from approvals.api.schema import describe
from approvals.models.store import stored_world


class Pause(Endpoint):
    @describe("pause_run", "Control", responses.Run, body=requests.Pause)
    def post(self, request: Request, run_id: str) -> Response:
        """Stops the very next step of the whole tree, children opened later included."""
        run = control.pause(self.caller, run_id, self.run_body(requests.Pause, run_id, "pause"))
        return Response(responses.run(run))


class Resume(Endpoint):
    @describe("resume_run", "Control", responses.Run, body=requests.Resume)
    def post(self, request: Request, run_id: str) -> Response:
        """Lifts the pauses placed on this run. 409 if one is newer than `seq`, one stands above, or it was undone."""
        run, _ = control.resume(self.caller, run_id, **self.run_body(requests.Resume, run_id, "resume"))
        return Response(responses.run(run))


class Abort(Endpoint):
    @describe("abort_run", "Control", responses.Run, body=requests.Forceful)
    def post(self, request: Request, run_id: str) -> Response:
        """Ends the tree and withdraws its approvals."""
        run = control.abort(self.caller, run_id, **self.run_body(requests.Forceful, run_id, "abort"))
        return Response(responses.run(run))


class Takeover(Endpoint):
    @describe("take_over_run", "Control", responses.Run, body=requests.Forceful)
    def post(self, request: Request, run_id: str) -> Response:
        """Pauses at once, and makes the caller the owner and the only one who may resume."""
        run = control.take_over(self.caller, run_id, **self.run_body(requests.Forceful, run_id, "takeover"))
        return Response(responses.run(run))


class Reassign(Endpoint):
    @describe("reassign_run", "Control", responses.Run, body=requests.Reassign)
    def post(self, request: Request, run_id: str) -> Response:
        """Names a new owner."""
        run = control.reassign(self.caller, run_id, **self.run_body(requests.Reassign, run_id, "reassign"))
        return Response(responses.run(run))


class Edit(Endpoint):
    @describe("edit_run", "Control", responses.Run, body=requests.Edit)
    def post(self, request: Request, run_id: str) -> Response:
        """Changes a held run. The agent must confirm, and approvals not yet used are asked again."""
        run = control.edit(self.caller, run_id, **self.run_body(requests.Edit, run_id, "edit"))
        return Response(responses.run(run))


class Recheck(Endpoint):
    @describe("recheck_run", "Control", responses.Run, body=requests.Recheck)
    def post(self, request: Request, run_id: str) -> Response:
        """The agent confirms its credentials and a person's edits. A `false` pauses the run and escalates."""
        run = control.recheck(self.caller, run_id, **self.run_body(requests.Recheck, run_id, "work"))
        return Response(responses.run(run))


class Undo(Endpoint):
    @describe("undo_run", "Control", responses.Run, body=requests.UndoRun)
    def post(self, request: Request, run_id: str) -> Response:
        """Queues the undo of each done step in a paused or ended tree, newest first, as steps keyed `undo:KEY`."""
        run = control.request_undo(self.caller, run_id, self.run_body(requests.UndoRun, run_id, "undo"))
        return Response(responses.run(run))


class AgentPause(Endpoint):
    @describe("read_agent_pause", "Control", responses.PauseState)
    def get(self, request: Request, name: str) -> Response:
        """Whether the agent is paused, and the `seq` that a resume takes."""
        return Response(responses.pause_state(access.agent_for(stored_world(), self.caller, name)))

    @describe("pause_agent", "Control", responses.PauseState, body=requests.Pause)
    def post(self, request: Request, name: str) -> Response:
        """Pauses all of the agent's runs, present and future."""
        access.agent_for(stored_world(), self.caller, name, "pause")
        return Response(responses.pause_state(control.pause_agents(self.caller, name, self.body(requests.Pause))))


class AgentResume(Endpoint):
    @describe("resume_agent", "Control", responses.PauseState, body=requests.Resume)
    def post(self, request: Request, name: str) -> Response:
        """Lifts the pauses placed on the agent, not those placed on its runs."""
        access.agent_for(stored_world(), self.caller, name, "resume")
        agent, _ = control.resume_agents(self.caller, name, **self.body(requests.Resume))
        return Response(responses.pause_state(agent))


class Reconcile(Endpoint):
    @describe("read_agent_gap", "Control", responses.Gap)
    def get(self, request: Request, name: str) -> Response:
        """Whether a restore has left the agent a gap that is not yet reconciled."""
        return Response(responses.gap(access.agent_for(stored_world(), self.caller, name)))

    @describe("reconcile_agent", "Control", responses.Gap, body=requests.Reasoned)
    def post(self, request: Request, name: str) -> Response:
        """The owner has checked what the agent did after the backup. Its steps no longer ask on that account."""
        access.agent_for(stored_world(), self.caller, name, "reconcile")
        return Response(responses.gap(restores.reconcile(self.caller, name, **self.body(requests.Reasoned))))


class PauseAll(Endpoint):
    @describe("read_portal_pause", "Control", responses.PauseState)
    def get(self, request: Request) -> Response:
        """Whether every agent is paused, and the `seq` that a resume takes."""
        return Response(responses.pause_state(stored_world().portal()))

    @describe("pause_everything", "Control", responses.PauseState, body=requests.Pause)
    def post(self, request: Request) -> Response:
        """An administrator pauses every agent."""
        access.require_administrator(stored_world(), self.caller)
        return Response(responses.pause_state(control.pause_agents(self.caller, None, self.body(requests.Pause))))


class ResumeAll(Endpoint):
    @describe("resume_everything", "Control", responses.PauseState, body=requests.Resume)
    def post(self, request: Request) -> Response:
        """Lifts the pauses placed on every agent, and no other."""
        access.require_administrator(stored_world(), self.caller)
        portal, _ = control.resume_agents(self.caller, None, **self.body(requests.Resume))
        return Response(responses.pause_state(portal))
