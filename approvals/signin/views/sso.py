from allauth.account.utils import get_next_redirect_url
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from approvals.signin import links, oidc

# allauth lets these through when the provider is down, or its answers lack something.
_PROVIDER_FAULTS = (OSError, OAuth2Error, ImproperlyConfigured, AttributeError, LookupError, TypeError, ValueError)


@never_cache
@require_POST
def start(request: HttpRequest) -> HttpResponse:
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
def callback(request: HttpRequest) -> HttpResponse:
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
