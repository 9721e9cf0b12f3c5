"""The pages for signing in, and for what a person signs in with."""

from base64 import b64encode
from collections.abc import Callable
from textwrap import wrap
from typing import Any

from allauth.account.stages import LoginStageController
from allauth.account.utils import get_next_redirect_url
from allauth.account.views import LoginView
from allauth.core import ratelimit
from allauth.mfa.adapter import get_adapter
from allauth.mfa.stages import AuthenticateStage
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ImproperlyConfigured
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from approvals.browsers import posted
from approvals.commands import accounts, sessions
from approvals.signin import authenticators, links, login, mail, oidc, passkeys, passwords
from approvals.signin.forms import (
    ChangePasswordForm,
    CodeForm,
    NewPasswordForm,
    ResetForm,
    SignInForm,
    refusals_shown_on,
)
from approvals.signin.pages import outside, ways_in
from approvals.signin.people import needs_setup

View = Callable[..., HttpResponse]


def page(view: View) -> View:
    return never_cache(sensitive_post_parameters()(require_http_methods(["GET", "HEAD", "POST"])(view)))


def inside(request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
    return render(request, f"{template}.html", {**admin.site.each_context(request), "title": title, **context})


class _SignIn(LoginView):  # type: ignore[misc]
    form_class = SignInForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        ours = {**ways_in(), "title": "Sign in", "next": self.get_next_url(), "needs_setup": needs_setup()}
        ours["passkeys"] = not passkeys.why_unavailable(self.request)
        return {**super().get_context_data(**context), **ours}


sign_in = page(_SignIn.as_view())


@page
def second_factor(request: HttpRequest) -> HttpResponse:
    stage = LoginStageController.enter(request, AuthenticateStage.key)
    if stage is None:
        return redirect("account_login")
    if not stage.login.user.is_active:
        login.log_out(request)
        return redirect("account_login")
    username, answer = stage.login.user.username, request.POST.get("passkey")
    has_app, has_passkey = sessions.totp_of(username) is not None, passkeys.held_by(username).exists()
    form = CodeForm(posted(request), focus=not has_passkey)
    form.fields["code"].required = not answer
    if form.is_valid():
        with refusals_shown_on(form):
            if answer:
                kind, factor = "passkey", passkeys.check(request, passkeys.SECOND_FACTOR, username, answer).id
            else:
                kind, factor = authenticators.check(request, username, form.cleaned_data["code"])
            stage.login.signal_kwargs.update(second_factor=kind, factor=factor)
            response: HttpResponse = stage.exit()
            return response
    facts = {"has_app": has_app, "has_passkey": has_passkey, "unavailable": passkeys.why_unavailable(request)}
    title = "Use your passkey" if has_passkey else "Enter your code"
    return outside(request, "mfa/authenticate", title, 200, form=form, **facts)


@page
def sign_out(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":  # a tab that was left on the page below, and is opened again
        return redirect("admin:index")
    login.log_out(request)
    if next_url := get_next_redirect_url(request):
        return redirect_to_login(next_url)
    return outside(request, "account/logged_out", "You are signed out")


@page
@login_required
def change_password(request: HttpRequest) -> HttpResponse:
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
def reset_password(request: HttpRequest) -> HttpResponse:
    if not (settings.AGENTPAUSE_PASSWORDS and mail.is_set_up()):
        raise Http404
    form, status = ResetForm(posted(request)), 200
    if form.is_valid():
        if ratelimit.consume(request, action="reset_password", key=form.cleaned_data["email"].lower()):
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
            return login.log_in(request, passwords.set_by_link(link, form.cleaned_data["new_password1"]), "link")
    invitation = secret if link.purpose == "invitation" else None
    title = "Welcome" if invitation else "Choose a new password"
    return outside(request, "account/link", title, form=form, username=link.person_id, invitation=invitation)


# allauth lets these through when the provider is down, or its answers lack something.
_PROVIDER_FAULTS = (OSError, OAuth2Error, ImproperlyConfigured, AttributeError, LookupError, TypeError, ValueError)


@never_cache
@require_POST
def start_sso(request: HttpRequest) -> HttpResponse:
    """Unlike allauth's own view, this takes no scope, process or parameters from the request."""
    provider = _client(request).get_provider()
    invitation = links.digest(secret) if (secret := request.POST.get("invitation")) else None
    try:
        response: HttpResponse = provider.redirect(request, "login", get_next_redirect_url(request), invitation)
    except _PROVIDER_FAULTS as error:
        return oidc.failure(request, error)
    return response


@never_cache
@require_GET
def finish_sso(request: HttpRequest) -> HttpResponse:
    view = OAuth2CallbackView.adapter_view(_client(request))
    try:
        response: HttpResponse = view(request)
    except _PROVIDER_FAULTS as error:
        return oidc.failure(request, error)
    return response


def _client(request: HttpRequest) -> oidc.Client:
    if settings.AGENTPAUSE_OIDC is None:
        raise Http404
    return oidc.Client(request)


@page
@login_required
def authenticator(request: HttpRequest) -> HttpResponse:
    username, form = request.user.get_username(), CodeForm(posted(request))
    enrolled = sessions.totp_of(username) is not None
    if enrolled and form.is_valid():
        with refusals_shown_on(form):
            if "remove" not in request.POST:
                return _show_codes(request, authenticators.replace_recovery_codes(request, form.cleaned_data["code"]))
            authenticators.remove(request, form.cleaned_data["code"])
            messages.success(request, "Your authenticator app and recovery codes are removed.")
            return redirect("mfa_index")
    facts = {
        "required": sessions.needs_totp(request.session) and not passkeys.held_by(username).exists(),
        "left": authenticators.recovery_codes_left(username),
        "waits": accounts.person_named(username).record.waits_at(timezone.now()),
    }
    return inside(request, "mfa/index", "Authenticator app", form=form, enrolled=enrolled, **facts)


@page
@login_required
def add_authenticator(request: HttpRequest) -> HttpResponse:
    if sessions.totp_of(request.user.get_username()) is not None:
        return redirect("mfa_index")
    required = sessions.standing(request.session, request.user.get_username()) == "must_enrol"
    # Or whoever found a browser left open could lock its owner out.
    if not sessions.is_fresh(request.session):
        return outside(request, "mfa/sign_in_again", "Sign in again first", required=required)
    form, secret = CodeForm(posted(request)), authenticators.offered_secret(request)
    if form.is_valid():
        with refusals_shown_on(form):
            return _show_codes(request, authenticators.add(request, form.cleaned_data["code"]))
    picture = get_adapter().build_totp_svg(get_adapter().build_totp_url(request.user, secret))
    return outside(
        request,
        "mfa/add",
        "Set up an authenticator app",
        form=form,
        key=" ".join(wrap(secret, 4)),
        picture=b64encode(picture.encode()).decode(),
        required=required,
    )


def _show_codes(request: HttpRequest, codes: list[str]) -> HttpResponse:
    onward = get_next_redirect_url(request) or reverse("mfa_index")
    return outside(request, "mfa/recovery_codes", "Save your recovery codes", codes=codes, onward=onward)
