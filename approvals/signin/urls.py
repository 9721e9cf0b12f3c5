"""None of allauth's own lists is included. It looks some of these up by the names that it gives them."""

from django.urls import path

from approvals.signin.views import entrance, password, sso, totp

urlpatterns = [
    path("login/", entrance.sign_in, name="account_login"),
    path("login/code/", entrance.second_factor, name="mfa_authenticate"),
    path("login/sso/", sso.start, name="sso_start"),
    path("login/sso/callback/", sso.callback, name="sso_callback"),
    path("login/reset/", password.reset, name="account_reset_password"),
    path("login/link/<secret>/", password.follow_link, name="account_link"),
    path("password_change/", password.change, name="account_change_password"),
    path("totp/", totp.overview, name="mfa_index"),
    path("totp/add/", totp.add, name="mfa_activate_totp"),
]
