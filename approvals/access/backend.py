from typing import Any

from django.contrib.auth.backends import ModelBackend


class RoleBackend(ModelBackend):
    """Signs people in, and answers Django's permission checks from their roles."""

    def has_perm(self, user_obj: Any, perm: str, obj: Any = None) -> bool:
        is_reader = user_obj.is_active and (user_obj.is_auditor or user_obj.is_administrator)
        return bool(is_reader and perm in ("audit.view_entry", "approvals.view_person"))
