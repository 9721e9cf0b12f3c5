import os

import pytest

pytest.register_assert_rewrite("tests.integrations.contract", "tests.integrations.howto")

# Set before any framework is imported, and inherited by every process that a test starts, so that nothing calls out.
os.environ.update(
    OPENAI_AGENTS_DISABLE_TRACING="1",
    LANGSMITH_TRACING="false",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
    FASTMCP_CHECK_FOR_UPDATES="off",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
)
