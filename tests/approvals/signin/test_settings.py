import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.approvals.signin.kit import read_settings

pytestmark = pytest.mark.one_database
OIDC = {"OIDC_ISSUER": "https://id.example.com/", "OIDC_CLIENT_ID": "portal", "OIDC_CLIENT_SECRET": "hush"}


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"REQUIRE_TOTP": "ture"}, "REQUIRE_TOTP must be true or false or passwords"),
        ({"PASSWORDS": "disabled"}, "PASSWORDS must be"),
        ({"PASSWORDS": "false"}, "nobody could sign in"),
        ({"TRUSTED_PROXIES": "-1"}, "TRUSTED_PROXIES"),
        ({"SESSION_HOURS": "0"}, "SESSION_HOURS"),
        ({**OIDC, "OIDC_CLIENT_SECRET": " "}, "needs AGENTPAUSE_OIDC_CLIENT_SECRET"),
        ({**OIDC, "OIDC_ADMIN_GROUPS": "platform"}, "OIDC_ADMIN_GROUPS is not a setting"),
        ({**OIDC, "OIDC_ISSUER": "http://id.example.com"}, "must look like https"),
        ({**OIDC, "OIDC_ISSUER": "https://id.example.com/.well-known/openid-configuration"}, "without /.well-known/"),
    ],
)
def test_a_mistaken_variable_stops_the_portal_and_is_named(variables, named):
    with pytest.raises(ImproperlyConfigured, match=named):
        read_settings(**variables)


def test_variables_are_read_as_people_write_them():
    read = read_settings(**OIDC, PASSWORDS=" Off ", REQUIRE_TOTP="1", OIDC_SCOPES="email, groups", SESSION_HOURS="8")
    assert (read["AGENTPAUSE_PASSWORDS"], read["AGENTPAUSE_REQUIRE_TOTP"]) == (False, "true")
    assert (read["AGENTPAUSE_OIDC"].scopes, read["SESSION_COOKIE_AGE"]) == (("openid", "email", "groups"), 8 * 3600)
    assert "hush" not in repr(read["AGENTPAUSE_OIDC"])
