import pytest

from tests.client.adapters import bare_loop
from tests.integrations.contract import Contract

pytestmark = pytest.mark.one_database


class TestTheCoreAlone(Contract):
    converse = staticmethod(bare_loop.converse)
