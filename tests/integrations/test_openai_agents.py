from tests.integrations.contract import Contract
from tests.integrations.shops import with_openai_agents


class TestOpenAIAgents(Contract):
    converse = staticmethod(with_openai_agents.converse)
