import pytest

from tests.approvals.signin.kit import ORIGIN, Provider, read_settings, running_provider, sign_in


@pytest.fixture
def configure(settings):
    """Sets AGENTPAUSE_* variables, as an operator would before a restart."""
    given = {}

    def set_variables(**variables):
        given.update(variables)
        for name, value in read_settings(**given).items():
            if name.startswith("AGENTPAUSE_"):
                setattr(settings, name, value)

    return set_variables


@pytest.fixture
def named_host(settings):
    """Passkeys belong to a host name."""
    settings.AGENTPAUSE_PUBLIC_URL = ORIGIN


@pytest.fixture(scope="module")
def provider_server(skip_unless_ci):
    with running_provider(skip_unless_ci) as server:
        yield server


@pytest.fixture
def provider(db, provider_server, configure):
    provider = Provider(provider_server)
    configure(**provider.variables)
    return provider


@pytest.fixture
def owner(team):
    """The username of someone who has a password."""
    team.password_for("owner")
    return team.name("owner")


@pytest.fixture
def visitor(owner):
    return sign_in(owner).visitor
