"""What every page shares: who is asking, the frame around it, and how a refusal looks."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from django.contrib import admin, messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import URLPattern
from django.views.decorators.http import require_http_methods

from approvals import masking
from approvals.access import Caller
from approvals.actions.write import recording
from approvals.contract.refusals import Forbidden, NotFound

REVEALED = "revealed"  # in the session: the run and the page that are next shown unmasked
View = Callable[..., HttpResponse]
Route = Callable[..., URLPattern]  # takes a pattern, a view, a name and the view's fixed arguments


def caller_of(request: HttpRequest) -> Caller:
    return Caller.person(request.user.get_username())


def page(view: View) -> View:
    """The view is called with the request, its caller and the path's arguments."""

    @wraps(view)
    @require_http_methods(["GET", "HEAD", "POST"])
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            with recording() as vars(request)["recorded"], masking.seen_as(masking.Sight()):
                return view(request, caller_of(request), **arguments)
        except NotFound as refusal:
            why = f"{refusal.detail} The link may be wrong, or lead to something that you have no part in."
            return show(request, "refused", "Not found", status=404, why=why)
        except Forbidden as refusal:
            return show(request, "refused", "Not allowed", status=403, why=refusal.detail)

    return answer


def confirm(request: HttpRequest, said: str) -> None:
    """Say what the request did, unless it wrote nothing: someone else may have done the same a moment before."""
    if vars(request)["recorded"]:
        messages.success(request, said)
    else:
        messages.info(request, "Nothing changed, and nothing of yours was recorded. Someone may have done it already.")


def show(request: HttpRequest, template: str, title: str, status: int = 200, **context: Any) -> HttpResponse:
    """`title` reaches the browser's tab, where nothing can be marked, so it never holds an agent's words."""
    context = {**admin.site.each_context(request), "title": title, "sight": masking.Sight(), **context}
    if (run := context.get("run")) and request.session.get(REVEALED) == [run.id, request.path]:
        context["sight"].revealed = bool(request.session.pop(REVEALED))
    with masking.seen_as(context["sight"]):
        return render(request, f"portal/{template}.html", context, status=status)


def text_in(sent: QueryDict, name: str) -> str:
    """For a database query. PostgreSQL raises on NUL instead of finding nothing."""
    return sent.get(name, "").replace("\x00", "")


def paged(request: HttpRequest, rows: Any, size: int, parameter: str = "page") -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get(parameter))


class Stretch(NamedTuple):
    """A page of a list that is too long to count."""

    rows: list[Any]
    newer: int | None
    older: int | None


def stretch(request: HttpRequest, rows: Any, size: int, load: Callable[[Any], list[Any]]) -> Stretch:
    asked = request.GET.get("page", "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 10 else 1
    found = load(rows[(number - 1) * size : number * size + 1])
    return Stretch(found[:size], number - 1 or None, number + 1 if len(found) > size else None)
