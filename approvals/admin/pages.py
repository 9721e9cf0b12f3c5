"""What every page shares: who is asking, the frame around it, and how a refusal looks."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.contrib import admin, messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import URLPattern, path
from django.views.decorators.http import require_http_methods

from approvals import access, masking, models
from approvals.access import Caller
from approvals.admin.unsent import keeping_unsent_forms
from approvals.commands import deadlines
from approvals.commands.write import recording
from approvals.domain.refusals import Forbidden, NotFound
from approvals.domain.state import State
from approvals.models.store import stored_state
from approvals.selectors.inbox import Inbox
from approvals.selectors.signs import Signs

REVEALED = "revealed"  # in the session: the run and the page that are next shown unmasked
T = TypeVar("T")
View = Callable[..., HttpResponse]


def caller_of(request: HttpRequest) -> Caller:
    return Caller.person(request.user.get_username())


def page(view: View) -> View:
    """The view is called with the request, its caller and the path's arguments."""

    @wraps(view)
    @require_http_methods(["GET", "HEAD", "POST"])
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            with recording() as vars(request)["recorded"], masking.scoped(masking.MaskingScope()):
                return view(request, caller_of(request), **arguments)
        except NotFound as refusal:
            why = f"{refusal.detail} The link may be wrong, or lead to something that you have no part in."
            return show(request, "refused", "Not found", status=404, why=why)
        except Forbidden as refusal:
            return show(request, "refused", "Not allowed", status=403, why=refusal.detail)

    return answer


def route(pattern: str, view: View, name: str, **arguments: Any) -> URLPattern:
    """A page for someone who is signed in. `arguments` are given to the view."""
    return path(pattern, keeping_unsent_forms(admin.site.admin_view(page(view))), arguments, name=name)


def confirm(request: HttpRequest, said: str) -> None:
    """Say what the request did, unless it wrote nothing: someone else may have done the same a moment before."""
    if vars(request)["recorded"]:
        messages.success(request, said)
    else:
        messages.info(request, "Nothing changed, and nothing of yours was recorded. Someone may have done it already.")


def show(
    request: HttpRequest, template: str | list[str], title: str, status: int = 200, **context: Any
) -> HttpResponse:
    """`title` reaches the browser's tab, where nothing can be marked, so it never holds an agent's words."""
    context = {**admin.site.each_context(request), "title": title, "masking_scope": masking.MaskingScope(), **context}
    if (run := context.get("run")) and request.session.get(REVEALED) == [run.id, request.path]:
        context["masking_scope"].revealed = bool(request.session.pop(REVEALED))
    with masking.scoped(context["masking_scope"]):
        names = [template] if isinstance(template, str) else template
        return render(request, [f"portal/{name}.html" for name in names], context, status=status)


def text_in(sent: QueryDict, name: str) -> str:
    """For a database query. PostgreSQL raises on NUL instead of finding nothing."""
    return sent.get(name, "").replace("\x00", "")


def paged(
    request: HttpRequest, rows: Any, size: int, parameter: str = "page", load: Callable[[Any], list[Any]] = list
) -> Page[Any]:
    """`load` turns a page's rows into its items. If the first page is not full, nothing needs counting."""
    first = None if parameter in request.GET else load(rows[:size])
    page = Paginator(rows if first is None or len(first) == size else first, size).get_page(request.GET.get(parameter))
    page.object_list = load(page.object_list) if first is None else first
    return page


def once_a_request(read: Callable[[HttpRequest], T]) -> Callable[[HttpRequest], T]:
    """The answer is kept on the request, under the function's name."""

    @wraps(read)
    def kept(request: HttpRequest) -> T:
        if read.__name__ not in vars(request):
            vars(request)[read.__name__] = read(request)
        return cast(T, vars(request)[read.__name__])

    return kept


def team_state(request: HttpRequest) -> State:
    """For people, agents and the portal, which a GET never changes and so reads once. Runs may change under it."""
    return stored_state() if request.method == "POST" else _state_with_visitor(request)


@once_a_request
def _state_with_visitor(request: HttpRequest) -> State:
    state = stored_state()
    state.put(cast(models.Person, request.user).record)
    return state


@once_a_request
def signs_of(request: HttpRequest) -> Signs:
    """A POST must not ask before its command."""
    return Signs.read(caller_of(request).name)


def enforce_deadlines(request: HttpRequest) -> None:
    """Of the runs that they may see, before a page lists any."""
    if signs_of(request).overdue and deadlines.enforce(access.visible_runs(team_state(request), caller_of(request))):
        del vars(request)[signs_of.__name__]


@once_a_request
def inbox_of(request: HttpRequest) -> Inbox:
    """The sidebar counts what the inbox lists."""
    return Inbox(caller_of(request), team_state(request), signs_of(request))
