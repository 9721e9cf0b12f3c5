from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from approvals import access
from approvals.access import Caller
from approvals.actions.reads import read_approval
from approvals.admin.forms.grants import AllowSimilar, RevokeGrant
from approvals.admin.pages import confirm, paged, show
from approvals.admin.queries.abridged import abridged
from approvals.browsers import posted
from approvals.contract import events
from approvals.models.store import records, stored_world
from audit import journal


def grant_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    rows = access.visible_grants(stored_world(), caller)
    agents = list(rows.order_by("agent_id").values_list("agent", flat=True).distinct())
    if chosen := request.GET.get("agent"):
        rows = rows.filter(agent=chosen) if chosen in agents else rows.none()
    active_first = Case(When(usable_until__gt=timezone.now(), then=0), default=1)
    page = paged(request, rows.order_by(active_first, "-created_at", "id"), 50)
    return show(
        request, "grants/list", "Standing grants", page=page, grants=records(page), agents=agents, chosen=chosen
    )


def grant_page(request: HttpRequest, caller: Caller, grant_id: str) -> HttpResponse:
    world = stored_world()
    grant = access.grant_for(world, caller, grant_id)
    if grant.is_erased:
        why = (
            f"{grant.author} made it for {grant.agent} from a request whose run has been erased. It went with that run."
        )
        return show(request, "refused", "This grant was erased", 410, why=why)
    form = RevokeGrant(posted(request), caller, grant)
    if form.submit():
        confirm(request, "The grant is revoked.")
        return redirect("admin:grant", grant.id)
    entries = journal.read(grant.stream)
    page = paged(request, entries.filter(type=events.GrantUsed.TYPE).reverse(), 50)
    visible = access.visible_runs(world, caller).filter(id__in={entry.data["run"] for entry in page})
    runs = {run.id: run for run in abridged(visible)}
    return show(
        request,
        "grants/grant",
        "Standing grant",
        form.status,
        form=form,
        grant=grant,
        page=page,
        uses=[(entry, runs.get(entry.data["run"])) for entry in page],
        revocation=entries.filter(type=events.GrantRevoked.TYPE).first(),
        why_not=access.why_not_revoke_grant(world, caller, grant),
    )


def allow_similar(request: HttpRequest, caller: Caller, token: str) -> HttpResponse:
    world, approval = read_approval(caller, token)
    run = world.run(approval.run)
    access.refuse(AllowSimilar.why_not(world, caller, approval))
    form = AllowSimilar(posted(request), caller, world, approval)
    form.submit()
    if form.grant:
        approved = approval.status == "pending" and stored_world().approval(token).status == "approved"
        confirm(request, f"The grant is made{', and has approved the request' if approved else ''}.")
        return redirect("admin:grant", form.grant.id)
    return show(request, "grants/new", "Allow ones like this", form.status, form=form, approval=approval, run=run)
