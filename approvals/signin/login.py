"""Starting and ending a session. Every way of signing in and out goes through here."""

from allauth.account.utils import perform_login
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse

from approvals import models
from approvals.access import Caller
from approvals.browsers import UNSENT_FORM, address_of
from approvals.commands import accounts
from approvals.domain import events


def log_in(
    request: HttpRequest,
    person: models.Person,
    method: events.SignInMethod,
    next_url: str | None = None,
    *,
    factor: int | None = None,
) -> HttpResponse:
    """For someone who has proved who they are. allauth first asks for any second factor, unless this was one."""
    unsent = request.session.get(UNSENT_FORM)
    log_out(request)
    if unsent:
        request.session[UNSENT_FORM] = unsent
    how = {"method": method, "factor": factor}
    response: HttpResponse = perform_login(request, person, redirect_url=next_url, signal_kwargs=how)
    return response


def log_out(request: HttpRequest) -> None:
    """Also abandons a sign-in that is waiting for its code."""
    username = request.user.get_username()
    logout(request)
    if username:
        accounts.record(Caller.person(username), username, events.PersonSignedOut(address_of(request)))
