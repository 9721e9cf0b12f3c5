from base64 import b64encode
from textwrap import wrap

from allauth.account.utils import get_next_redirect_url
from allauth.mfa.adapter import get_adapter
from allauth.mfa.totp.internal.auth import clear_totp_secret, get_totp_secret
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals.actions import sessions
from approvals.browsers import posted
from approvals.signin import authenticators
from approvals.signin.forms import CodeForm, refusals_shown_on
from approvals.signin.views.base import inside, outside, page


@page
@login_required
def overview(request: HttpRequest) -> HttpResponse:
    username, form = request.user.get_username(), CodeForm(posted(request))
    enrolled = sessions.totp_of(username) is not None
    if enrolled and form.is_valid():
        with refusals_shown_on(form):
            if "remove" not in request.POST:
                return _show_codes(request, authenticators.replace_recovery_codes(request, form.cleaned_data["code"]))
            authenticators.remove(request, form.cleaned_data["code"])
            messages.success(request, "Your authenticator app and recovery codes are removed.")
            return redirect("mfa_index")
    facts = {"required": sessions.needs_totp(request.session), "left": authenticators.recovery_codes_left(username)}
    return inside(request, "mfa/index", "Authenticator app", form=form, enrolled=enrolled, **facts)


@page
@login_required
def add(request: HttpRequest) -> HttpResponse:
    if sessions.totp_of(request.user.get_username()) is not None:
        return redirect("mfa_index")
    required = sessions.needs_totp(request.session)
    # Or whoever found a browser left open could lock its owner out.
    if not sessions.is_fresh(request.session):
        return outside(request, "mfa/sign_in_again", "Sign in again first", required=required)
    form, secret = CodeForm(posted(request)), get_totp_secret()
    if form.is_valid():
        with refusals_shown_on(form):
            codes = authenticators.add(request, secret, form.cleaned_data["code"])
            clear_totp_secret(request)
            return _show_codes(request, codes)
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
