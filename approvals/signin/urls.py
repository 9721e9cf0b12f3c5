"""None of allauth's own lists is included. It looks some of these up by the names that it gives them."""

from django.urls import path

from approvals.signin import passkey_views, views

urlpatterns = [
    path("login/", views.sign_in, name="account_login"),
    path("login/code/", views.second_factor, name="mfa_authenticate"),
    path("login/passkey/", passkey_views.sign_in, name="passkey_sign_in"),
    path("login/passkey/challenge/", passkey_views.challenge, name="passkey_challenge"),
    path("login/sso/", views.start_sso, name="sso_start"),
    path("login/sso/callback/", views.finish_sso, name="sso_callback"),
    path("login/reset/", views.reset_password, name="account_reset_password"),
    path("login/link/<secret>/", views.follow_link, name="account_link"),
    path("password_change/", views.change_password, name="account_change_password"),
    path("passkeys/", passkey_views.own, name="passkeys"),
    path("totp/", views.authenticator, name="mfa_index"),
    path("totp/add/", views.add_authenticator, name="mfa_activate_totp"),
]
