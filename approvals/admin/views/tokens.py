"""Tokens. A new one is in the answer to its form and nowhere else: a redirect would have to keep it somewhere."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from approvals import access
from approvals.access import Caller
from approvals.actions.tokens import id_of
from approvals.admin.forms.tokens import MakeAgentToken, MakeOwnToken, RevokeToken, RotateToken
from approvals.admin.pages import confirm, paged, show, text_in
from approvals.browsers import posted
from approvals.contract.state import Token
from approvals.contract.world import World
from approvals.models.store import records, stored_world


class Row(NamedTuple):
    token: Token
    state: str
    works: bool
    may_rotate: bool
    may_revoke: bool


def _row(world: World, caller: Caller, token: Token, now: datetime) -> Row:
    works, retired = token.works(now), token.revoked_at or token.successor
    state = "revoked" if token.revoked_at else "rotated" if token.successor else "active" if works else "expired"
    may_rotate = not retired and not access.why_not_issue(world, caller, token.person)
    return Row(token, state, works, may_rotate, works and not access.why_not_revoke_token(world, caller, token))


def token_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    world, now = stored_world(), timezone.now()
    agent, person = text_in(request.GET, "agent"), text_in(request.GET, "person")
    rows = access.visible_tokens(world, caller)
    if agent:
        rows = rows.filter(agent=agent)
    if person:
        rows = rows.filter(Q(person=person) | Q(acts_for=person))
    working = Q(revoked_at=None) & (Q(expires_at=None) | Q(expires_at__gt=now))
    ended = request.GET.get("state") == "ended"
    page = paged(request, (rows.exclude(working) if ended else rows.filter(working)).order_by("-created_at", "id"), 50)
    shown = [_row(world, caller, token, now) for token in records(page)]
    return show(
        request, "tokens/list", "Tokens", page=page, rows=shown, ended=ended, agent=agent, holder=agent or person
    )


def make(request: HttpRequest, caller: Caller, own: bool) -> HttpResponse:
    access.refuse(access.why_not_issue(stored_world(), caller, caller.name if own else None))
    data = posted(request)
    form = MakeOwnToken(data, caller) if own else MakeAgentToken(data, caller, request.GET.get("agent", ""))
    if form.submit():
        return _show_once(request, caller, form.token)
    title = "Make a token of your own" if own else "Make an agent's token"
    return show(request, "tokens/make", title, form.status, form=form, own=own)


def rotate(request: HttpRequest, caller: Caller, token_id: str) -> HttpResponse:
    world = stored_world()
    old = access.token_for(world, caller, token_id)
    access.refuse(access.why_not_issue(world, caller, old.person))
    form = RotateToken(posted(request), caller, old)
    if form.submit():
        return _show_once(request, caller, form.token, old=access.token_for(stored_world(), caller, token_id))
    return show(request, "tokens/rotate", "Rotate a token", form.status, form=form, token=old)


def revoke(request: HttpRequest, caller: Caller, token_id: str) -> HttpResponse:
    world = stored_world()
    token = access.token_for(world, caller, token_id)
    access.refuse(access.why_not_revoke_token(world, caller, token))
    form = RevokeToken(posted(request), caller, token)
    if form.submit():
        confirm(request, f"You revoked ap_{token.id}.")
        return redirect("admin:tokens")
    return show(request, "tokens/revoke", "Revoke a token", form.status, form=form, token=token)


def _show_once(request: HttpRequest, caller: Caller, secret: str, old: Token | None = None) -> HttpResponse:
    token = access.token_for(stored_world(), caller, id_of(secret))
    return show(request, "tokens/secret", "Copy the token", secret=secret, token=token, old=old)
