from tests.client import bare_loop
from tests.integrations.contract import Contract


class TestTheCoreAlone(Contract):
    converse = staticmethod(bare_loop.converse)
