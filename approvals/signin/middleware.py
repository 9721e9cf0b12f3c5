"""Stands before every page, so that none can forget to ask."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

from approvals.commands import sessions
from approvals.signin import passkey_views, views

_WAYS_TO_ENROL = (views.add_authenticator, passkey_views.own, passkey_views.challenge)


class SessionCheck(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *arguments: Any) -> HttpResponse | None:
        if not request.user.is_authenticated:
            return None
        standing = sessions.standing(request.session, request.user.get_username())
        if standing == "ended":
            logout(request)
        elif standing == "must_enrol" and view not in (*_WAYS_TO_ENROL, views.sign_out):
            return redirect(reverse("mfa_activate_totp", query={"next": request.get_full_path()}))
        return None
