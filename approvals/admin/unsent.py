"""A form that was sent after its sender's sign-in had expired. It is given back to them, and never acted on."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict

from approvals.browsers import UNSENT_FORM

View = Callable[..., HttpResponse]
_MOST_BYTES = 64 * 1024  # whoever sends it is not signed in
# What is typed on the other pages may be a secret, such as a webhook's address, which must not go in the session.
_KEPT_AT = ("decision", "step", "escalation", "grant", "run_", "agent_pause", "agent_resume", "pause_all", "resume_all")


class Unsent(QueryDict):
    """Data for a form to show, and not to act on."""


def keeping_unsent_forms(view: View) -> View:
    """Goes around the check for a sign-in."""

    @wraps(view)
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            if request.method == "POST":
                _keep(request)
        elif request.session.get(UNSENT_FORM, {}).get("path") == request.path and request.method == "GET":
            _give_back(request, request.session.pop(UNSENT_FORM)["typed"])
        return view(request, **arguments)

    return answer


def _keep(request: HttpRequest) -> None:
    typed = request.POST.urlencode()
    name = request.resolver_match.url_name if request.resolver_match else None
    is_kept = len(typed) <= _MOST_BYTES and (name or "").startswith(_KEPT_AT)
    request.session[UNSENT_FORM] = {"path": request.path, "typed": typed if is_kept else None}


def _give_back(request: HttpRequest, typed: str | None) -> None:
    lost = "Your sign-in had expired, so nothing was decided or saved."
    if typed:
        vars(request)["unsent"] = Unsent(typed)
    messages.warning(
        request, f"{lost} Check what you typed, and send it again." if typed else f"{lost} Please try again."
    )
