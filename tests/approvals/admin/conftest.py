import pytest

from tests.approvals.admin.visitor import Visitor


@pytest.fixture
def visit(team):
    """`visit("owner")` is that person, signed in."""
    return lambda who: Visitor(team.name(who))
