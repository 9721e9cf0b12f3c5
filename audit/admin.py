"""The journal, for those who may read everything. Nobody may change it."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import URLPattern
from unfold.admin import ModelAdmin

from audit.models import Entry

_FILTERS = ("stream", "type", "actor_name")


@admin.register(Entry)
class EntryAdmin(ModelAdmin):  # type: ignore[misc]
    actions = None
    ordering = ["-id"]
    list_per_page = 50
    list_max_show_all = 0
    show_full_result_count = False
    change_list_template = "admin/audit/entry/list.html"
    change_form_template = "admin/audit/entry/detail.html"

    def get_urls(self) -> list[URLPattern]:
        return [url for url in super().get_urls() if url.name in ("audit_entry_changelist", "audit_entry_change")]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Entry]:
        return Entry.objects.select_related("payload")

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        if "\x00" in value:  # PostgreSQL raises on it instead of finding nothing
            raise BadRequest("A filter cannot hold NUL.")
        return lookup in _FILTERS

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("audit.view_entry")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
