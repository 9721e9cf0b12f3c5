"""The one exception to CONTENT_SECURITY_POLICY."""

from urllib.parse import urlsplit

from csp.middleware import CSPMiddleware, PolicyParts
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

_OFFER_SINGLE_SIGN_ON = {"account_login", "account_link"}


class ContentPolicy(CSPMiddleware):
    def get_policy_parts(
        self, request: HttpRequest, response: HttpResponseBase, report_only: bool = False
    ) -> PolicyParts:
        parts = super().get_policy_parts(request, response, report_only)
        oidc, match = settings.AGENTPAUSE_OIDC, request.resolver_match
        if oidc and match and match.url_name in _OFFER_SINGLE_SIGN_ON:
            # Browsers hold each redirect after a form to the policy, and a provider may pass people on to any other.
            issuer = urlsplit(oidc.issuer)
            parts.update = {"form-action": ["https:", f"{issuer.scheme}://{issuer.netloc}"]}
        return parts
