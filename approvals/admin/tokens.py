"""Tokens. A new one is in the answer to its form and nowhere else: a redirect would have to keep it somewhere."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.admin.changelists import AgentFilter, ChoiceFilter, ReadOnlyAdmin
from approvals.admin.forms.tokens import Connect, MakeAgentToken, MakeOwnToken, RevokeToken, RotateToken
from approvals.admin.pages import caller_of, confirm, route, show, text_in
from approvals.browsers import posted
from approvals.commands.tokens import CONNECTED_LIFETIME, id_of
from approvals.domain.records import Token
from approvals.domain.state import State
from approvals.models.store import stored_state
from approvals.text import times
from approvals.text.html import code, joined, pill, say


class StateFilter(ChoiceFilter):
    """Unless it is asked for others, the list has the tokens that work."""

    title = parameter_name = "state"
    values = ("ended",)
    unchosen = "working"

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        working = Q(revoked_at=None) & (Q(expires_at=None) | Q(expires_at__gt=timezone.now()))
        return queryset.filter(~working if self.value() == "ended" else working)


class PersonFilter(ChoiceFilter):
    title = parameter_name = "person"

    def offered(self, request: HttpRequest) -> list[str]:
        return [caller_of(request).name]

    def matching(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rows.filter(Q(person=value) | Q(acts_for=value))


@admin.register(models.Token)
class TokenAdmin(ReadOnlyAdmin):
    path, heading, icon = "tokens/", "Tokens", "key"
    about = "What agents and scripts call the API with."
    when_empty = "An agent needs one to call the portal. A person needs one only to use the API."
    list_display = ("token", "terms", "lifetime", "change")
    list_display_links = None
    list_filter = (StateFilter, AgentFilter, PersonFilter)
    search_fields = ("^id", "agent__name", "person__username")
    search_help_text = "Id or holder"
    ordering = ("-created_at", "id")

    def visible(self, state: State, caller: Caller) -> QuerySet[Any]:
        return access.visible_tokens(state, caller)

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        return super().get_search_results(request, queryset, id_of(search_term))

    def prepare(self, request: HttpRequest, rows: list[Any]) -> None:
        state, caller = stored_state(), caller_of(request)
        for row in rows:
            row.works = row.record.works(timezone.now())
            row.may_rotate = not (row.revoked_at or row.successor or access.why_not_issue(state, caller, row.person_id))
            row.may_revoke = row.works and not access.why_not_revoke_token(state, caller, row.record)

    def pages(self) -> list[URLPattern]:
        return [
            route("own/", make, "own_token_add", own=True),
            route("connect/", connect, "token_connect"),
            route("agent/", make, "agent_token_add", own=False),
            route("<token_id>/rotate/", rotate, "token_rotate"),
            route("<token_id>/revoke/", revoke, "token_revoke"),
        ]

    def token(self, row: Any) -> str:
        status = "revoked" if row.revoked_at else "rotated" if row.successor else "active" if row.works else "expired"
        return say("<b>{}</b> {} {}", row.agent_id or row.person_id, code(f"ap_{row.id}"), pill(status))

    @admin.display(ordering="scope")
    def terms(self, row: models.Token) -> str:
        parts: list[object] = ["Agent" if row.agent_id else "Person", f"{row.scope} scope"]
        parts += [say("acts for {}", row.acts_for_id)] if row.acts_for_id else []
        parts += [say("replaced by {}", code(f"ap_{row.successor}"))] if row.successor else []
        return joined(parts, " · ")

    @admin.display(ordering="created_at")
    def lifetime(self, row: Any) -> str:
        verb = "revoked" if row.revoked_at else "expires" if row.works else "ended"
        end = say("{} {}", verb, times.when(at)) if (at := row.revoked_at or row.expires_at) else "never expires"
        return say('Made {}<span class="below">{}</span>', times.relative(row.created_at), end)

    @admin.display(description="Actions")
    def change(self, row: Any) -> str:
        return render_to_string("portal/tokens/buttons.html", {"token": row})


def make(request: HttpRequest, caller: Caller, own: bool) -> HttpResponse:
    access.refuse(access.why_not_issue(stored_state(), caller, caller.name if own else None))
    data = posted(request)
    form = MakeOwnToken(data, caller) if own else MakeAgentToken(data, caller, request.GET.get("agent", ""))
    if form.submit():
        return _show_once(request, caller, form.token)
    title = "Make a token of your own" if own else "Make an agent's token"
    return show(request, "tokens/make", title, form.status, form=form, own=own)


def connect(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Where `agentpause-hook login` sends a developer."""
    agent = access.agent_to_use(stored_state(), caller, text_in(request.GET, "agent"))
    form = Connect(posted(request), caller, agent.name, text_in(request.GET, "digest"))
    if form.submit():
        confirm(request, f"Your terminal is signed in, and {agent.name} now acts for you there. You can go back to it.")
        return redirect("admin:approvals_token_changelist")
    title, days = f"Let {agent.name} act for you", CONNECTED_LIFETIME.days
    return show(request, "tokens/connect", title, form.status, form=form, agent=agent, days=days)


def rotate(request: HttpRequest, caller: Caller, token_id: str) -> HttpResponse:
    state = stored_state()
    old = access.token_for(state, caller, token_id)
    access.refuse(access.why_not_issue(state, caller, old.person))
    form = RotateToken(posted(request), caller, old)
    if form.submit():
        return _show_once(request, caller, form.token, old=access.token_for(stored_state(), caller, token_id))
    return show(request, "tokens/rotate", "Rotate a token", form.status, form=form, token=old)


def revoke(request: HttpRequest, caller: Caller, token_id: str) -> HttpResponse:
    state = stored_state()
    token = access.token_for(state, caller, token_id)
    access.refuse(access.why_not_revoke_token(state, caller, token))
    form = RevokeToken(posted(request), caller, token)
    if form.submit():
        confirm(request, f"You revoked ap_{token.id}.")
        return redirect("admin:approvals_token_changelist")
    return show(request, "tokens/revoke", "Revoke a token", form.status, form=form, token=token)


def _show_once(request: HttpRequest, caller: Caller, secret: str, old: Token | None = None) -> HttpResponse:
    token = access.token_for(stored_state(), caller, id_of(secret))
    return show(request, "tokens/secret", "Copy the token", secret=secret, token=token, old=old)
