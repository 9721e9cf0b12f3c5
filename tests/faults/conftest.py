import pytest

from tests.support.postgresql import find_programs


@pytest.fixture(scope="session")
def postgresql_programs(skip_unless_ci):
    """These tests break a server of their own, so the pass on PostgreSQL has nothing to add."""
    return find_programs() or skip_unless_ci("PostgreSQL's server (initdb) is not installed.")
