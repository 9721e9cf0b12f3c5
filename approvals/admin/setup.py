"""The link that creates the first administrator."""

from datetime import timedelta

from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from approvals.admin.forms.setup import FirstAdministratorForm
from approvals.admin.pages import show
from approvals.browsers import posted, public_link
from approvals.contract import events
from approvals.signin import doors
from approvals.signin.people import needs_setup
from audit.models import Entry

LIFETIME = timedelta(hours=1)


def link(address: str) -> str | None:
    if not needs_setup():
        return None
    return public_link("admin:setup", _signer().sign("first"), address=address)


def _signer() -> signing.TimestampSigner:
    # The journal only grows, so once anyone is made an administrator every earlier link is dead for good.
    appointments = Entry.objects.filter(type=events.PersonConfigured.TYPE, payload__text__contains='"administrator"')
    return signing.TimestampSigner(salt=f"approvals.setup.{appointments.count()}")


def _works(token: str) -> bool:
    if not needs_setup():
        return False
    try:
        _signer().unsign(token, max_age=LIFETIME)
    except signing.BadSignature:
        return False
    return True


@never_cache
@sensitive_post_parameters()
def first_administrator(request: HttpRequest, token: str) -> HttpResponse:
    if not _works(token):
        return show(request, "setup", "This link no longer works", status=404)
    form = FirstAdministratorForm(posted(request))
    if form.submit():
        return doors.enter(request, form.person, "link")
    return show(request, "setup", "Create the first administrator", form=form)
