"""Where allauth's OpenID Connect client is fitted to the portal. It checks the state, PKCE and the ID token."""

import logging
from typing import Any, NoReturn
from urllib.parse import quote_plus

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse

from approvals.browsers import address_of, portal_address, public_link
from approvals.commands import accounts
from approvals.domain import events
from approvals.signin import identities, login
from approvals.signin.identities import Claims
from approvals.signin.pages import outside

PROVIDER_ID = "sso"
_log = logging.getLogger(__name__)


class Client(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def __init__(self, request: HttpRequest, provider_id: str = PROVIDER_ID) -> None:
        super().__init__(request, provider_id)

    def get_provider(self) -> Any:
        provider = super().get_provider()
        provider.oauth2_adapter_class = Client
        return provider

    @property
    def openid_config(self) -> Any:
        assert settings.AGENTPAUSE_OIDC
        config = super().openid_config
        if str(config["issuer"]).rstrip("/") != settings.AGENTPAUSE_OIDC.issuer:
            raise OAuth2Error(f"It calls itself {config['issuer']!r}, which is not AGENTPAUSE_OIDC_ISSUER.")
        return config

    @property
    def basic_auth(self) -> bool:
        """A provider that lists no methods takes client_secret_basic, as the specification has it."""
        assert settings.AGENTPAUSE_OIDC
        if (chosen := settings.AGENTPAUSE_OIDC.auth_method) != "auto":
            return chosen == "client_secret_basic"
        return "client_secret_post" not in (self.openid_config.get("token_endpoint_auth_methods_supported") or ())

    def get_client(self, request: HttpRequest, app: Any) -> Any:
        client = super().get_client(request, app)
        if client.basic_auth and request.resolver_match and request.resolver_match.url_name == "sso_callback":
            # RFC 6749, section 2.3.1.
            client.consumer_key, client.consumer_secret = quote_plus(app.client_id), quote_plus(app.secret)
        return client

    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        return public_link("sso_callback", address=portal_address(request))


class SocialAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def list_apps(self, request: HttpRequest, provider: str | None = None, client_id: str | None = None) -> list[Any]:
        if (oidc := settings.AGENTPAUSE_OIDC) is None:
            return []
        options = {"server_url": oidc.issuer, "scope": oidc.scopes, "oauth_pkce_enabled": True}
        credentials = {"client_id": oidc.client_id, "secret": oidc.client_secret}
        return [SocialApp(provider="openid_connect", provider_id=PROVIDER_ID, settings=options, **credentials)]

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: Any) -> Any:
        """Left blank, as allauth would take a claimed username for the person who has it."""
        return sociallogin.user

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> NoReturn:
        """Takes over from allauth, whose sign-up and connect flows would save a person past the journal."""
        said = sociallogin.account.extra_data
        token, userinfo = said.get("id_token") or {}, said["userinfo"]
        subject = token.get("sub")
        if not (isinstance(subject, str) and subject.isprintable() and subject == userinfo.get("sub")):
            raise OAuth2Error("It sent no ID token, or one for another subject than its userinfo.")
        # The word "verified" counts only for the address that it came with.
        if "email" in userinfo and userinfo["email"] != token.get("email"):
            token = {**token, "email_verified": None}
        try:
            person = identities.admit(Claims.read({**token, **userinfo}), sociallogin.state.get("data"))
        except identities.NotAdmitted as refusal:
            # Once a minute for each person, so that nobody can fill the log.
            if refusal.username and cache.add(f"sso_refused:{refusal.username}", True, 60):
                failed = events.PersonSignInFailed("sso", address_of(request))
                accounts.record(accounts.SIGN_IN, refusal.username, failed)
            raise ImmediateHttpResponse(_refused(request, refusal.detail, 403)) from None
        raise ImmediateHttpResponse(login.log_in(request, person, "sso", sociallogin.state.get("next")))

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, exception: Exception | None = None, **details: Any
    ) -> NoReturn:
        if exception:
            raise ImmediateHttpResponse(failure(request, exception))
        why = "The identity provider turned the sign-in down, or it was cancelled, took too long or began elsewhere."
        raise ImmediateHttpResponse(_refused(request, why, 403))


def failure(request: HttpRequest, error: Exception) -> HttpResponse:
    _log.warning("Single sign-on failed at the identity provider: %s: %.300r", type(error).__name__, str(error))
    why = "The identity provider could not be reached, or its answer could not be used. The portal's log says more."
    return _refused(request, why, 502)


def _refused(request: HttpRequest, why: str, status: int) -> HttpResponse:
    return outside(request, "account/notice", "You are not signed in", status, text=why)
