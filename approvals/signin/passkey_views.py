"""The page for one's own passkeys, signing in with one, and the challenges that pages fetch."""

from allauth.account.stages import LoginStageController
from allauth.account.utils import get_next_redirect_url
from allauth.mfa.stages import AuthenticateStage
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from approvals.browsers import posted
from approvals.commands import accounts, sessions
from approvals.domain.refusals import Refusal
from approvals.signin import login, passkeys, passwords
from approvals.signin.forms import PasskeyForm, refusals_shown_on
from approvals.signin.pages import outside
from approvals.signin.views import inside, page


@never_cache
@require_POST
def challenge(request: HttpRequest) -> HttpResponse:
    purpose, username = request.POST.get("purpose", "")[:80], request.user.get_username()
    if purpose == passkeys.SECOND_FACTOR:
        stage = LoginStageController.enter(request, AuthenticateStage.key)
        username = stage.login.user.username if stage else ""
    if why := passkeys.why_unavailable(request):
        return JsonResponse({"detail": why}, status=409)
    if purpose != passkeys.SIGN_IN and not username:
        return JsonResponse({"detail": "Your sign-in has ended. Load the page again."}, status=403)
    return JsonResponse(passkeys.challenge(request, purpose, None if purpose == passkeys.SIGN_IN else username))


@never_cache
@require_POST
def sign_in(request: HttpRequest) -> HttpResponse:
    """The device has checked a PIN or a fingerprint, so the passkey is both factors."""
    try:
        row = passkeys.check(request, passkeys.SIGN_IN, None, request.POST.get("passkey", ""))
    except Refusal as refusal:
        why = refusal.detail
    else:
        # Like a password, it would still let them in after the provider had shut them out.
        if passwords.why_not(row.user):
            why = "You sign in through single sign-on. Your passkey is asked for after that."
        elif not row.user.is_active:
            why = "Your account on this portal is deactivated."
        else:
            return login.log_in(request, row.user, "passkey", get_next_redirect_url(request), factor=row.id)
    return outside(request, "account/notice", "You are not signed in", 403, text=why)


@page
@login_required
def own(request: HttpRequest) -> HttpResponse:
    username, form = request.user.get_username(), PasskeyForm(posted(request))
    must_enrol = sessions.standing(request.session, username) == "must_enrol"
    # Or whoever found a browser left open could lock its owner out, or add a passkey of their own.
    if not sessions.is_fresh(request.session):
        return outside(request, "mfa/sign_in_again", "Sign in again first", required=must_enrol)
    if form.is_valid():
        with refusals_shown_on(form):
            messages.success(request, _change(request, form))
            return redirect(get_next_redirect_url(request) or "passkeys")
    person = accounts.person_named(username)
    facts = {
        "form": form,
        "held": passkeys.held_by(username),
        "unavailable": passkeys.why_unavailable(request),
        "signs_in": not passwords.why_not(person),
        "waits": person.record.waits_at(timezone.now()),
    }
    if must_enrol:
        return outside(request, "mfa/first_passkey", "Add a passkey", 200, **facts)
    return inside(request, "mfa/passkeys", "Passkeys", **facts)


def _change(request: HttpRequest, form: PasskeyForm) -> str:
    row_id, name = form.cleaned_data["row"], form.cleaned_data["name"]
    if row_id is None:
        passkeys.add(request, name, request.POST.get("passkey", ""))
        return "Your passkey is added. You are signed out everywhere else."
    if "remove" in request.POST:
        passkeys.remove(request, row_id)
        return "Your passkey is removed. You are signed out everywhere else."
    passkeys.rename(request.user.get_username(), row_id, name)
    return "Your passkey is renamed."
