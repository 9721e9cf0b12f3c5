from tests.client.adapters import bare_loop
from tests.integrations.contract import Contract


class TestTheCoreAlone(Contract):
    converse = staticmethod(bare_loop.converse)
