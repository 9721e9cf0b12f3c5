"""Signing in, one's own account, and what is left of Django's admin."""

from tests.approvals.access.expectations import PEOPLE, Open, Page, Stock

CREDENTIALS = {"username": "no-such-person", "password": "correct-horse-battery", "again": "correct-horse-battery"}
NEW_PASSWORD = {"new_password1": "another-long-password", "new_password2": "another-long-password"}

ROUTES = {
    "": Open({302}, {302}),
    "admin/login/": Open({200, 302}, {200, 302}, body=CREDENTIALS),
    "admin/logout/": Open({302}, {200}, journals=PEOPLE),
    "admin/login/code/": Open({302}, {302}, body={"code": "123456"}),
    "admin/login/passkey/": Open({405}, {403}, body={"passkey": "{}"}),
    "admin/login/passkey/challenge/": Open({405}, {409}, body={"purpose": "add"}),
    "admin/login/sso/": Open({405}, {404}),
    "admin/login/sso/callback/": Open({404}, {405}),
    "admin/login/reset/": Open({200}, {200}, body={"email": "no-such-person@example.com"}),
    "admin/login/link/<secret>/": Open({404}, {404}, at={"secret": "guessed"}, body=NEW_PASSWORD),
    "admin/setup/<token>/": Open({404}, {404}, at={"token": "$setup_token"}, body=CREDENTIALS),
    # Each of these three wants a password or a code as well.
    "admin/password_change/": Page(PEOPLE, PEOPLE, body={"old_password": "", **NEW_PASSWORD}),
    "admin/totp/": Page(PEOPLE, PEOPLE, body={"remove": "1"}),
    "admin/totp/add/": Page(PEOPLE, PEOPLE),
    "admin/passkeys/": Page(PEOPLE, PEOPLE, body={"name": "Laptop"}),
    "admin/(?P<url>.*)$": Stock(404, 404, "admin/approvals/run/"),
}
