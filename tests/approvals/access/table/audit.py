"""The auditor's pages."""

from approvals.access import Caller
from approvals.commands import erasure
from tests.approvals.access.expectations import ADMIN, PEOPLE, READERS, SEES_RUN, Page


def a_hold(scene):
    return {"hold_id": erasure.place_hold(Caller.person(scene.team.admin.name), "portal:all", "r").id}


def ended(scene):
    scene.team.owner.control(scene.run, "settle", key="deploy", attempt="a", outcome="done")
    scene.team.owner.control(scene.run, "abort")


PAGES = {
    "audit/": Page(PEOPLE, READERS),
    "audit/verify/": Page(PEOPLE, PEOPLE, READERS),  # a GET only leads to the log
    "audit/entries/<int:entry_id>/": Page(PEOPLE, READERS),
    "audit/downloads/": Page(PEOPLE, READERS, READERS, body={"file": "export"}),
    "audit/holds/": Page(PEOPLE, READERS),
    "audit/holds/place/": Page(PEOPLE, READERS, ADMIN, body={"subject": "portal:all"}),
    "audit/holds/<slug:hold_id>/lift/": Page(PEOPLE, READERS, ADMIN, given=a_hold),
    "runs/<run_id>/receipt/": Page(SEES_RUN, SEES_RUN, SEES_RUN, body={"file": "receipt"}),
    "runs/<run_id>/erase/": Page(SEES_RUN, READERS, ADMIN, given=ended, body={"understood": "on"}),
}
