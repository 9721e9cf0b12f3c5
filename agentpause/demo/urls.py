"""The portal's routes, and the demo's sign-in links. Only `agentpause demo` serves these."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache

from agentpause import urls
from approvals.signin.forms import SignInForm


@never_cache
def sign_in(request: HttpRequest, username: str, password: str) -> HttpResponse:
    """The link only saves typing. Its password is checked, limited and journalled as on the sign-in page."""
    form = SignInForm(request, data={"username": username, "password": password})
    if not form.is_valid():
        advice = (
            f"{' '.join(map(str, form.non_field_errors()))} Each start of the demo prints new links in its terminal."
        )
        return render(request, "unread.html", {"title": "This link does not work", "advice": advice}, status=403)
    return form.login(request, reverse("admin:audit_log" if form.person.is_auditor else "admin:index"))


urlpatterns = [path("demo/<password>/<username>", sign_in), *urls.urlpatterns]
handler500 = urls.handler500
