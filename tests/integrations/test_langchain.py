from tests.integrations.contract import Contract
from tests.integrations.shops import with_langchain


class TestLangChain(Contract):
    converse = staticmethod(with_langchain.converse)
