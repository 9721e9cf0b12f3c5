from tests.integrations.contract import Contract
from tests.integrations.shops import with_pydantic_ai


class TestPydanticAI(Contract):
    converse = staticmethod(with_pydantic_ai.converse)
