"""People, agents' settings, tokens, notifications and the first steps."""

from allauth.mfa.models import Authenticator

from approvals import models
from tests.approvals.access.expectations import ADMIN, CONTROLLERS, PEOPLE, READERS, SEES_AGENT, Page

SPARE, OWNER = {"name": "$spare"}, {"name": "$owner"}
ADDRESS, LISTED = {"target": "new@example.com"}, "destination=email:listed@example.com"
AWAY = {"stand_in": "$spare", "until": "$tomorrow"}
SELF = {"owner", "admin"}


def enrolled(scene):
    Authenticator.objects.create(user_id=scene.things["spare"], type="totp", data={})


def reset(scene):
    scene.team.portal.set_password(scene.things["spare"], "a-long-password")
    scene.team.portal.command("invite", scene.things["spare"], "--start-over")


def a_delivery(scene):
    return {"delivery": models.Delivery.objects.first().pk}


def away(scene):
    scene.team.set_person("owner", away={"stand_in": scene.things["spare"], "until": scene.things["tomorrow"]})


def administered(**options):
    return Page(PEOPLE, ADMIN, ADMIN, **options)


PAGES = {
    **{route: Page(PEOPLE, READERS) for route in ("people/", "settings/", "settings/file/")},
    "start/": administered(body={"name": "new"}),
    "start/<name>/": administered(),
    "people/-/add/": administered(body={"username": "new"}),
    "people/<name>/": Page(PEOPLE, READERS, at=OWNER),
    "people/<name>/edit/": administered(at=OWNER, body={"roles": ["administrator", "approver"]}),
    "people/<name>/invite/": administered(at=SPARE),
    "people/<name>/second-factor/": administered(at=SPARE, given=enrolled),
    "people/<name>/confirm/": administered(at=SPARE, given=reset),
    "people/<name>/deactivate/": administered(at=OWNER, body={"heir": "$spare"}, reviewed=True),
    "people/<name>/reactivate/": administered(at={"name": "$departed"}),
    "people/<name>/away/": Page(PEOPLE, SELF, SELF, at=OWNER, body=AWAY),
    "people/<name>/back/": Page(PEOPLE, SELF, SELF, at=OWNER, given=away),
    "agents/-/add/": administered(body={"name": "new"}),
    "agents/<name>/edit/": Page(SEES_AGENT, ADMIN, ADMIN, body={"tools": "refund"}),
    "tokens/": Page(PEOPLE, PEOPLE),
    "tokens/own/": Page(PEOPLE, PEOPLE, PEOPLE),
    "tokens/agent/": administered(body={"agent": "$name"}),
    "tokens/<token_id>/rotate/": Page(SEES_AGENT, ADMIN, ADMIN),
    "tokens/<token_id>/revoke/": Page(SEES_AGENT, CONTROLLERS | ADMIN, CONTROLLERS | ADMIN),
    "settings/audit/": administered(body={"verify_every": "1h"}),
    "settings/slack/": Page(PEOPLE, READERS, asks=ADMIN),
    "my-notifications/": Page(PEOPLE, PEOPLE, PEOPLE, body={"digest_at": "09:00"}),
    "my-notifications/slack/": Page(PEOPLE, PEOPLE),
    "notifications/": Page(PEOPLE, READERS, ADMIN, body={"test": "email:listed@example.com"}),
    "notifications/deliveries/": Page(PEOPLE, READERS, ADMIN, body={"again": "$delivery"}, given=a_delivery),
    "notifications/people/<name>/add/": administered(at=OWNER, body=ADDRESS),
    "notifications/people/<name>/remove/": administered(at=SPARE, query=LISTED),
    "notifications/agents/<name>/add/": administered(body=ADDRESS),
    "notifications/agents/<name>/remove/": administered(query=LISTED),
    "notifications/audit/add/": administered(body=ADDRESS),
    "notifications/audit/remove/": administered(query=LISTED),
}
