"""What holds for the whole portal: the log's settings, and the configuration as a file."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, configfile
from approvals.access import Caller
from approvals.actions import configuration
from approvals.admin.forms.audit_settings import EditAuditSettings
from approvals.admin.pages import confirm, show
from approvals.browsers import posted
from approvals.models.store import stored_world


def overview(request: HttpRequest, caller: Caller) -> HttpResponse:
    current = configuration.current(caller)
    return show(request, "settings/overview", "Settings", audit=current.audit, file=configfile.write(current))


def download(request: HttpRequest, caller: Caller) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="agentpause.yaml"'}
    return HttpResponse(configfile.write(configuration.current(caller)), "application/yaml", headers=headers)


def edit_audit(request: HttpRequest, caller: Caller) -> HttpResponse:
    world = stored_world()
    access.require_administrator(world, caller)
    form = EditAuditSettings(posted(request), caller, world.portal().audit)
    if form.submit():
        confirm(request, "You saved the audit log's settings.")
        return redirect("admin:settings")
    return show(request, "settings/audit", "The audit log's settings", form.status, form=form)
