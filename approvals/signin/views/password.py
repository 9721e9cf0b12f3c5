from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals.actions import accounts
from approvals.browsers import posted
from approvals.signin import doors, limits, links, mail, passwords
from approvals.signin.forms import ChangePasswordForm, NewPasswordForm, ResetForm, refusals_shown_on
from approvals.signin.views.base import inside, outside, page


@page
@login_required
def change(request: HttpRequest) -> HttpResponse:
    if why_not := passwords.why_not(accounts.person_named(request.user.get_username())):
        return inside(request, "account/password_change", "Change password", why_not=why_not)
    form = ChangePasswordForm(request, posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            update_session_auth_hash(request, passwords.change(form.person, form.cleaned_data["new_password1"]))
            messages.success(request, "Password changed. You stay signed in here, and are signed out everywhere else.")
            return redirect("account_change_password")
    return inside(request, "account/password_change", "Change password", form=form)


@page
def reset(request: HttpRequest) -> HttpResponse:
    if not (settings.AGENTPAUSE_PASSWORDS and mail.is_set_up()):
        raise Http404
    form, status = ResetForm(posted(request)), 200
    if form.is_valid():
        if limits.spend(request, "reset_password", form.cleaned_data["email"].lower()):
            passwords.request_reset(request, form.cleaned_data["email"])
            text = "If someone with that address signs in here with a password, a link is on its way. It lasts an hour."
            return outside(request, "account/notice", "Check your email", text=text)
        form.add_error(None, "There have been too many requests. Use a link that was already sent, or wait an hour.")
        status = 429
    return outside(request, "account/password_reset", "Reset your password", status, form=form)


@page
def follow_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Opening a link uses nothing up, as mail scanners open them too."""
    link = links.find(links.digest(secret))
    if link is None or (link.purpose == "reset" and not settings.AGENTPAUSE_PASSWORDS):
        text = "It has been used or replaced, or it has expired. Ask for a new one."
        return outside(request, "account/notice", "This link no longer works", 404, text=text)
    form = NewPasswordForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            return doors.enter(request, passwords.set_by_link(link, form.cleaned_data["new_password1"]), "link")
    invitation = secret if link.purpose == "invitation" else None
    title = "Welcome" if invitation else "Choose a new password"
    return outside(request, "account/link", title, form=form, username=link.person_id, invitation=invitation)
