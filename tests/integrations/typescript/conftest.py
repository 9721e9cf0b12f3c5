import pytest

from tests.support.portal import ROOT


@pytest.fixture(autouse=True, scope="session")
def built(skip_unless_ci):
    """The package's directory."""
    if not (ROOT / "client-js/build").exists():
        skip_unless_ci("The TypeScript client is not built. With Node 20, run `make setup-js`.")
    return ROOT / "client-js"
