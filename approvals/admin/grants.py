"""Standing grants: their list, each with its uses, and making one from a request."""

from typing import Any

from django.contrib import admin
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.admin.changelists import AgentFilter, ReadOnlyAdmin
from approvals.admin.forms.commands import CommandForm
from approvals.admin.forms.grants import AllowSimilar
from approvals.admin.pages import confirm, paged, route, show
from approvals.browsers import posted
from approvals.commands.deadlines import read_approval
from approvals.commands.grants import Revoke
from approvals.domain import events
from approvals.domain.state import State
from approvals.models.store import stored_state
from approvals.selectors.abridged import abridged
from approvals.text import times
from approvals.text.html import code, pill, say, visible
from approvals.text.rules import grant_scope
from audit import journal


@admin.register(models.Grant)
class GrantAdmin(ReadOnlyAdmin):
    path, heading, icon = "grants/", "Standing grants", "check-badge"
    about = "Votes cast in advance, for calls that meet a condition. Active ones come first."
    when_empty = "When you keep approving the same kind of request, open one and choose “Allow ones like this”."
    list_display = ("allows", "made_by", "standing", "used")
    list_filter = (AgentFilter,)
    search_fields = ("author__username", "^id")
    search_help_text = "Author or id"
    date_hierarchy = "created_at"

    def visible(self, state: State, caller: Caller) -> QuerySet[Any]:
        return access.visible_grants(state, caller)

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        return [Case(When(usable_until__gt=timezone.now(), then=0), default=1).asc(), "-created_at", "id"]

    def page_of(self, row: models.Grant) -> str:
        return reverse("admin:grant", args=[row.id])

    def pages(self) -> list[URLPattern]:
        return [route("<grant_id>/", grant_page, "grant")]

    @admin.display(ordering="agent")
    def allows(self, row: models.Grant) -> str:
        if row.record.is_erased:
            return say(
                'A grant for {}<span class="below">It was erased with the run that it was made from.</span>',
                row.agent_id,
            )
        when = say("<code>{}</code>", visible(row.terms.when, 160))
        return say(
            '{} may call {}{}<span class="below">When {}</span>',
            row.agent_id,
            code(row.terms.tool),
            grant_scope(row.terms),
            when,
        )

    @admin.display(description="Author", ordering="author")
    def made_by(self, row: models.Grant) -> str:
        return (
            visible(row.author_id)
            if row.record.is_erased
            else say("{}: “{}”", row.author_id, visible(row.terms.reason, 160))
        )

    @admin.display(description="Status", ordering="created_at")
    def standing(self, row: models.Grant) -> str:
        status = row.record.status(timezone.now())
        verb, moment = ("Ends", row.terms.expires_at) if status == "active" else ("Made", row.created_at)
        return say('{}<span class="below">{} {}</span>', pill(status), verb, times.relative(moment))

    @admin.display(description="Uses", ordering="uses")
    def used(self, row: models.Grant) -> str:
        return f"Used {row.uses} of {row.terms.max_uses}"


def grant_page(request: HttpRequest, caller: Caller, grant_id: str) -> HttpResponse:
    state = stored_state()
    grant = access.grant_for(state, caller, grant_id)
    if grant.is_erased:
        why = (
            f"{grant.author} made it for {grant.agent} from a request whose run has been erased. It went with that run."
        )
        return show(request, "refused", "This grant was erased", 410, why=why)
    form = CommandForm(posted(request), caller, grant.id, Revoke)
    if form.submit():
        confirm(request, form.success)
        return redirect("admin:grant", grant.id)
    entries = journal.read(grant.stream)
    page = paged(request, entries.filter(type=events.GrantUsed.TYPE).reverse(), 50)
    visible = access.visible_runs(state, caller).filter(id__in={entry.data["run"] for entry in page})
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
        why_not=access.why_not_revoke_grant(state, caller, grant),
    )


def allow_similar(request: HttpRequest, caller: Caller, token: str) -> HttpResponse:
    state, approval = read_approval(caller, token)
    run = state.run(approval.run)
    access.refuse(AllowSimilar.why_not(state, caller, approval))
    form = AllowSimilar(posted(request), caller, state, approval)
    form.submit()
    if form.grant:
        approved = approval.status == "pending" and stored_state().approval(token).status == "approved"
        confirm(request, f"The grant is made{', and has approved the request' if approved else ''}.")
        return redirect("admin:grant", form.grant.id)
    return show(request, "grants/new", "Allow ones like this", form.status, form=form, approval=approval, run=run)
