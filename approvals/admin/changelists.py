"""The base of every ModelAdmin here: read-only, scoped by `approvals.access`, and quick on a table of any size."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import PAGE_VAR, ChangeList
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.admin.pages import caller_of, enforce_deadlines, once_a_request, route, team_state
from approvals.domain.records import Run
from approvals.domain.state import State
from approvals.models.plans import one_row
from approvals.selectors.abridged import abridged, abridged_rows
from approvals.selectors.visible_history import VisibleHistory
from approvals.text.html import say, visible

if TYPE_CHECKING:
    _ModelAdmin = admin.ModelAdmin[Any]
    _Paginator = Paginator[Any]
else:
    _ModelAdmin, _Paginator = admin.ModelAdmin, Paginator

_PAGES_AHEAD, _MOST_OFFERED = 2, 50
Tabs = tuple[tuple[str, str], ...]  # each with its label and the name of its page


class ReadOnlyAdmin(_ModelAdmin):
    """It never saves a model. A row links to a designed page, whose forms run commands."""

    path: ClassVar[str]  # under /admin/
    heading: ClassVar[str]
    about: ClassVar[str]
    icon: ClassVar[str]
    when_empty: ClassVar[str]
    tabs: ClassVar[Tabs] = ()

    actions: Sequence[Any] | None = None
    list_per_page = 50
    list_max_show_all = 0
    preserve_filters = False
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def visible(self, state: State, caller: Caller) -> QuerySet[Any]:
        """The rows that the caller may see. It may raise Forbidden."""
        raise NotImplementedError

    def prepare(self, request: HttpRequest, rows: list[Any]) -> None:
        """Adds to a page's rows, in bulk, what their columns need."""

    def page_of(self, row: Any) -> str:
        """The address that the row's first column links to."""
        raise NotImplementedError

    def pages(self) -> list[URLPattern]:
        """The designed pages under this list's path."""
        return []

    def get_urls(self) -> list[URLPattern]:
        return [route("", self.list_page, f"{self.opts.app_label}_{self.opts.model_name}_changelist"), *self.pages()]

    def list_page(self, request: HttpRequest, caller: Caller, **context: Any) -> HttpResponse:
        enforce_deadlines(request)
        response = self.changelist_view(request, {"title": self.heading, "list": self, **context})
        return response.render() if isinstance(response, TemplateResponse) else response  # while masking is in scope

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return self.visible(team_state(request), caller_of(request))

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return _ChangeList

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        try:
            return super().get_changelist_instance(request)
        except (ValueError, OverflowError) as error:  # a date at the end of the calendar
            raise IncorrectLookupParameters from error

    def get_paginator(self, request: HttpRequest, queryset: Any, per_page: int, *args: Any, **kwargs: Any) -> Any:
        asked = request.GET.get(PAGE_VAR, "")
        number = int(asked) if asked.isdecimal() and len(asked) < 7 else 1
        return LookAheadPaginator(queryset, per_page, (number + _PAGES_AHEAD) * per_page)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django allows any lookup on a local column, which would let a masked value be guessed letter by letter."""
        dates = [f"{self.date_hierarchy}__{part}" for part in ("year", "month", "day")] if self.date_hierarchy else []
        return lookup in (*dates, *(getattr(kind, "parameter_name", None) for kind in self.list_filter))

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return True  # `visible` decides

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


class OfRunsAdmin(ReadOnlyAdmin):
    """For a table whose rows each belong to a run."""

    def visible(self, state: State, caller: Caller) -> QuerySet[Any]:
        return VisibleHistory(state, caller).rows_of(self.model)

    def prepare(self, request: HttpRequest, rows: list[Any]) -> None:
        runs = {run.id: run for run in abridged(models.Run.objects.filter(id__in={row.run_id for row in rows}))}
        rows[:] = [row for row in rows if row.run_id in runs]  # one may have been erased meanwhile
        for row in rows:
            row.its_run = runs[row.run_id]

    @admin.display(description="Run")
    def of_run(self, row: Any) -> str:
        return say('{}<span class="below">{}</span>', whose(row.its_run), visible(row.its_run.declared.intent, 80))


class _ChangeList(ChangeList):
    model_admin: ReadOnlyAdmin

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        self.result_list = abridged_rows(self.result_list[: self.list_per_page])
        self.model_admin.prepare(request, self.result_list)

    def url_for_result(self, result: Model) -> str:
        return self.model_admin.page_of(result)


class LookAheadPaginator(_Paginator):
    """Counts only so many rows, since counting a long history would read all of it."""

    def __init__(self, rows: QuerySet[Any], per_page: int, most: int) -> None:
        super().__init__(rows, per_page)
        self._rows, self._most = rows, most

    @cached_property
    def count(self) -> int:
        return self._rows.order_by().values("pk")[: self._most].count()

    @property
    def is_cut_short(self) -> bool:
        return self.count == self._most


class DateRange:
    """Answers the date hierarchy from the first and the last row. A queryset would read every row."""

    def __init__(self, rows: QuerySet[Any], field: str) -> None:
        times = rows.values_list(field, flat=True)
        [(self._first, self._last)] = one_row(*(Subquery(times.order_by(way)[:1]) for way in (field, f"-{field}")))

    def aggregate(self, **_: Any) -> dict[str, datetime | None]:
        return {"first": self._first, "last": self._last}

    def datetimes(self, field: str, kind: str) -> list[datetime]:
        """The start of each year, month or day between them."""
        if self._first is None or self._last is None:
            return []
        first, last = (timezone.localtime(moment).date() for moment in (self._first, self._last))
        days = (first + timedelta(days=n) for n in range((last - first).days + 1))
        starts = {(day.year, day.month if kind != "year" else 1, day.day if kind == "day" else 1) for day in days}
        return [datetime(*start, tzinfo=timezone.get_current_timezone()) for start in sorted(starts)]


class ChoiceFilter(admin.SimpleListFilter):
    """Matches one column exactly. Django's own filters read the whole table to list their values."""

    parameter_name: str
    column = ""  # if it is not the parameter's name
    values: Sequence[str] = ()
    unchosen = "All"  # what the list holds when nothing is chosen

    def offered(self, request: HttpRequest) -> Iterable[str]:
        return self.values

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        chosen = [value] if (value := self.value()) else []
        return [(value, value.replace("_", " ")) for value in dict.fromkeys([*self.offered(request), *chosen])]

    def choices(self, changelist: Any) -> Any:
        default, *others = super().choices(changelist)
        return [{**default, "display": self.unchosen}, *others]

    def has_output(self) -> bool:
        return True  # or Django would not apply it

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (value := self.value()):
            return queryset
        is_possible = "\x00" not in value and (value in self.values or not self.values)
        return self.matching(queryset, value) if is_possible else queryset.none()

    def matching(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rows.filter(**{self.column or self.parameter_name: value})


def choice_filter(name: str, values: Sequence[str], column: str = "") -> type[ChoiceFilter]:
    options = {"title": name, "parameter_name": name, "values": values, "column": column}
    return type(f"{name.title()}Filter", (ChoiceFilter,), options)


class AgentFilter(ChoiceFilter):
    title = parameter_name = "agent"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name) for name, _ in super().lookups(request, model_admin)]

    def offered(self, request: HttpRequest) -> Iterable[str]:
        state, caller = team_state(request), caller_of(request)
        names = set(access.visible_agents(state, caller).values_list("name", flat=True))
        if not access.reads_all(state, caller):  # they may have a part in the runs of others' agents
            names.update(_of_open_runs(request, "agent"))
        return sorted(names)


class RunsAgentFilter(AgentFilter):
    column = "run__agent"


class _FleetFilter(ChoiceFilter):
    """It offers what the open runs have. Any other value can be given in the address."""

    of_a_run: str

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.column = self.of_a_run if model_admin.model is models.Run else f"run__{self.of_a_run}"
        return [(name, visible(name, 40)) for name, _ in super().lookups(request, model_admin)]

    def offered(self, request: HttpRequest) -> Iterable[str]:
        return sorted(_of_open_runs(request, self.of_a_run))[:_MOST_OFFERED]

    def has_output(self) -> bool:
        return bool(self.lookup_choices)


class ActsForFilter(_FleetFilter):
    title, parameter_name, of_a_run = "person", "person", "acts_for"


class ProjectFilter(_FleetFilter):
    title = parameter_name = of_a_run = "project"


def _of_open_runs(request: HttpRequest, column: str) -> set[str]:
    return {run[column] for run in _open_runs(request)} - {None}


@once_a_request
def _open_runs(request: HttpRequest) -> list[Any]:
    """What the filters offer of the open runs that they may see. One pass over those serves them all."""
    runs = access.visible_runs(team_state(request), caller_of(request)).filter(active=True)
    return list(runs.values("agent", "acts_for", "project").distinct())


def whose(run: Run) -> str:
    person, project = (
        say(words, visible(value, 40)) if value else ""
        for words, value in ((" for {}", run.acts_for), (" in {}", run.project))
    )
    return say("{}{}{}", run.agent, person, project)
