from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = "Agents"


class PortalAdminConfig(admin_apps.SimpleAdminConfig):
    """No autodiscovery: django-q2's admin would let its users schedule any function."""

    default = False
    default_site = "approvals.admin.site.PortalSite"
