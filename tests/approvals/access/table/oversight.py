"""Deciding, watching and stopping."""

from django.utils import timezone

from approvals.access import Caller
from approvals.commands import restores
from approvals.domain.context import SYSTEM
from approvals.domain.events import PortalRestored
from tests.approvals.access.expectations import ADMIN, CONTROLLERS, PEOPLE, READERS, SEES_AGENT, SEES_RUN, Page

RUN = "runs/<run_id>/"


def paused(scene):
    scene.team.owner.control(scene.run, "pause", grace_seconds=0)
    return {"seq": next(entry["seq"] for entry in scene.run.journal() if entry["type"] == "run.paused")}


def restored(scene):
    restores.note_restore(Caller(SYSTEM), PortalRestored(timezone.now(), 0, moved=False))


def agent_paused(scene):
    scene.team.owner.post(f"/agents/{scene.team.agent.name}/pause", reason="r")


def all_paused(scene):
    scene.team.admin.post("/pause", reason="r")


def control(sends, given=None, **body):
    """Whoever sees the run may read what a control would do."""
    return Page(SEES_RUN, SEES_RUN, sends, given=given, body=body)


PAGES = {
    **{f"inbox/{route}/": Page(PEOPLE, PEOPLE) for route in ("group", "next", "previous")},
    **{route: Page(PEOPLE, PEOPLE) for route in ("", "inbox/", "approvals/", "runs/", "agents/", "restore/")},
    **{route: Page(PEOPLE, PEOPLE) for route in ("steps/", "sleeps/", "pause-points/", "prohibited-interruptions/")},
    "escalations/": Page(PEOPLE, PEOPLE),
    **{f"runs/selected/{verb}/": Page(PEOPLE, PEOPLE) for verb in ("pause", "resume", "abort")},
    "audit/entries/": Page(PEOPLE, READERS),
    **{route: Page(PEOPLE, ADMIN) for route in ("tasks/", "tasks/failed/")},
    "escalations/<escalation_id>/": Page(SEES_RUN, CONTROLLERS, CONTROLLERS),
    "approvals/<token>/": control({"named"}, decision="approve"),
    RUN: Page(SEES_RUN, SEES_RUN),
    f"{RUN}steps/<int:seq>/": control(CONTROLLERS, outcome="done"),
    f"{RUN}entries/<int:seq>/": Page(SEES_RUN, SEES_RUN),
    f"{RUN}reveal/": Page(SEES_RUN, SEES_RUN),
    f"{RUN}freezes/<int:seq>/": Page(SEES_RUN, SEES_RUN, given=paused),
    f"{RUN}pause/": control({*CONTROLLERS, "admin", "contact"}),
    f"{RUN}resume/": control(CONTROLLERS, paused),
    f"{RUN}edit/": control(CONTROLLERS, instruction="i"),
    f"{RUN}undo/": control(CONTROLLERS, paused),
    f"{RUN}takeover/": control(CONTROLLERS | ADMIN),
    f"{RUN}reassign/": control(CONTROLLERS | ADMIN, owner="$spare"),
    f"{RUN}abort/": control(CONTROLLERS | ADMIN),
    f"{RUN}wake/": control({*CONTROLLERS, "contact"}),
    f"{RUN}signal/": control(CONTROLLERS, name="n"),
    f"{RUN}extend/": control(CONTROLLERS, count="1"),
    "agents/<name>/": Page(SEES_AGENT, SEES_AGENT),
    "agents/<name>/pause/": Page(SEES_AGENT, CONTROLLERS | ADMIN, CONTROLLERS | ADMIN),
    "agents/<name>/reconcile/": Page(SEES_AGENT, CONTROLLERS, CONTROLLERS, given=restored),
    "agents/<name>/resume/": Page(SEES_AGENT, CONTROLLERS, CONTROLLERS, given=agent_paused),
    "agents/<name>/retire/": Page(SEES_AGENT, ADMIN),
    "agents/<name>/reinstate/": Page(SEES_AGENT, ADMIN),
    "pause/": Page(PEOPLE, ADMIN, ADMIN),
    "resume/": Page(PEOPLE, ADMIN, ADMIN, given=all_paused),
}
