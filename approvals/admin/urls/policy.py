"""Policy and standing grants."""

from django.urls import URLPattern

from approvals.admin.pages import Route
from approvals.admin.views import grants, policies


def patterns(route: Route) -> list[URLPattern]:
    return [
        route("agents/<name>/policy/", policies.policy_page, "policy"),
        route("agents/<name>/policy/rule/", policies.edit_rule, "policy_rule"),
        route("agents/<name>/policy/rule/remove/", policies.remove_rule, "policy_rule_remove"),
        route("agents/<name>/policy/default/", policies.set_default, "policy_default"),
        route("agents/<name>/policy/versions/<int:number>/", policies.version_page, "policy_version"),
        route("agents/<name>/policy/versions/<int:number>/restore/", policies.restore, "policy_restore"),
        route("policy/test/", policies.try_file, "policy_test"),
        route("grants/", grants.grant_list, "grants"),
        route("grants/<grant_id>/", grants.grant_page, "grant"),
        route("approvals/<token>/grant/", grants.allow_similar, "grant_add"),
    ]
