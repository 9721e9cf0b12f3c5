import pytest

from tests.support.manual import snippet
from tests.support.portal import ROOT

pytestmark = pytest.mark.one_database


def test_the_guide_to_adding_a_command_quotes_the_real_one():
    assert (
        snippet("internals/add-a-command.md", "def reassign")
        in (ROOT / "approvals/domain/runs/ownership.py").read_text()
    )
    assert (
        snippet("internals/add-a-command.md", "class Reassign") in (ROOT / "approvals/commands/control.py").read_text()
    )
