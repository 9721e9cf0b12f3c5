from typing import Any

from allauth.account.stages import LoginStageController
from allauth.account.utils import get_next_redirect_url
from allauth.account.views import LoginView
from allauth.mfa.stages import AuthenticateStage
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals.browsers import posted
from approvals.signin import authenticators, doors
from approvals.signin.forms import CodeForm, SignInForm, refusals_shown_on
from approvals.signin.people import needs_setup
from approvals.signin.views.base import outside, page, ways_in


class _SignIn(LoginView):  # type: ignore[misc]
    form_class = SignInForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        ours = {**ways_in(), "title": "Sign in", "next": self.get_next_url(), "needs_setup": needs_setup()}
        return {**super().get_context_data(**context), **ours}


sign_in = page(_SignIn.as_view())


@page
def second_factor(request: HttpRequest) -> HttpResponse:
    stage = LoginStageController.enter(request, AuthenticateStage.key)
    if stage is None:
        return redirect("account_login")
    if not stage.login.user.is_active:
        doors.leave(request)
        return redirect("account_login")
    form = CodeForm(posted(request), focus=True)
    if form.is_valid():
        with refusals_shown_on(form):
            kind, app = authenticators.check(request, stage.login.user.username, form.cleaned_data["code"])
            stage.login.signal_kwargs.update(second_factor=kind, totp=app)
            response: HttpResponse = stage.exit()
            return response
    return outside(request, "mfa/authenticate", "Enter your code", form=form)


@page
def sign_out(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":  # a tab that was left on the page below, and is opened again
        return redirect("admin:index")
    doors.leave(request)
    if next_url := get_next_redirect_url(request):
        return redirect_to_login(next_url)
    return outside(request, "account/logged_out", "You are signed out")
