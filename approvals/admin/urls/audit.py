"""The auditor's pages."""

from django.urls import URLPattern

from approvals.admin.pages import Route
from approvals.admin.views.audit import downloads, entry, erasure, holds, log


def patterns(route: Route) -> list[URLPattern]:
    return [
        route("audit/", log.log, "audit_log"),
        route("audit/verify/", log.verify, "audit_verify"),
        route("audit/entries/<int:entry_id>/", entry.entry_page, "audit_entry"),
        route("audit/downloads/", downloads.downloads, "audit_downloads"),
        route("audit/holds/", holds.hold_list, "legal_holds"),
        route("audit/holds/place/", holds.place, "legal_hold_place"),
        route("audit/holds/<slug:hold_id>/lift/", holds.lift, "legal_hold_lift"),
        route("runs/<run_id>/receipt/", downloads.receipt, "run_receipt"),
        route("runs/<run_id>/erase/", erasure.erase, "run_erase"),
    ]
