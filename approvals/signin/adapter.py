"""Where allauth's password sign-in is fitted to the portal."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core import ratelimit
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.stages import AuthenticateStage
from django.conf import settings
from django.http import HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme

from approvals import models
from approvals.access import Caller
from approvals.browsers import address_of
from approvals.commands import accounts, sessions
from approvals.domain import events
from audit import vault


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "too_many_login_attempts": "There have been too many failed attempts. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_login_stages(self) -> list[str]:
        return ["approvals.signin.adapter.SecondFactorStage"]

    def get_client_ip(self, request: HttpRequest) -> str:
        return address_of(request)

    def pre_authenticate(self, request: HttpRequest, **credentials: str) -> None:
        super().pre_authenticate(request, **credentials)
        # allauth's own limit for a name goes by the Host header too, so each made-up port would bring new attempts.
        if not ratelimit.consume(request, action="password_failed", key=credentials["username"]):
            raise self.validation_error("too_many_login_attempts")

    def authenticate(self, request: HttpRequest, **credentials: str) -> Any:
        if settings.AGENTPAUSE_PASSWORDS and (person := super().authenticate(request, **credentials)):
            ratelimit.clear(request, action="password_failed", key=credentials["username"])
            return person
        return None

    def authentication_failed(self, request: HttpRequest, **credentials: str) -> None:
        # An unknown name is not kept: it is often a password, typed into the wrong box.
        if models.Person.objects.filter(username=credentials["username"]).exists():
            failed = events.PersonSignInFailed("password", address_of(request))
            accounts.record(accounts.SIGN_IN, credentials["username"], failed)

    def post_login(self, request: HttpRequest, user: models.Person, **login: Any) -> Any:
        how = login["signal_kwargs"]
        signed_in = events.PersonSignedIn(how["method"], how.get("second_factor"), address_of(request))
        accounts.record(Caller.person(user.username), user.username, signed_in)
        sessions.begin(request.session, how["method"], how.get("second_factor"), how["factor"])
        return super().post_login(request, user, **login)

    def is_safe_url(self, url: str) -> bool:
        return url_has_allowed_host_and_scheme(url, self.request.get_host())

    def is_ajax(self, request: HttpRequest) -> bool:
        """allauth would answer some requests in JSON, which is no part of our API."""
        return False

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """The pages say what happened in their own words."""


class SecondFactorStage(AuthenticateStage):  # type: ignore[misc]
    def handle(self) -> Any:
        return (None, True) if self.login.signal_kwargs["method"] == "passkey" else super().handle()


class MfaAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return vault.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return vault.decrypt(encrypted_text)
