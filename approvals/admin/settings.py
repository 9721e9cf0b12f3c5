"""What holds for the whole portal: the log's settings, and the configuration as a file."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, configfile
from approvals.access import Caller
from approvals.admin.forms.audit import EditAuditSettings
from approvals.admin.pages import confirm, show
from approvals.browsers import posted
from approvals.commands import configuration
from approvals.models.store import stored_state


def overview(request: HttpRequest, caller: Caller) -> HttpResponse:
    current = configuration.current(caller)
    return show(request, "settings/overview", "Settings", audit=current.audit, file=configfile.write(current))


def download(request: HttpRequest, caller: Caller) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="agentpause.yaml"'}
    return HttpResponse(configfile.write(configuration.current(caller)), "application/yaml", headers=headers)


def edit_audit(request: HttpRequest, caller: Caller) -> HttpResponse:
    state = stored_state()
    access.require_administrator(state, caller)
    form = EditAuditSettings(posted(request), caller, state.portal().audit)
    if form.submit():
        confirm(request, "You saved the audit log's settings.")
        return redirect("admin:settings")
    return show(request, "settings/audit", "The audit log's settings", form.status, form=form)
