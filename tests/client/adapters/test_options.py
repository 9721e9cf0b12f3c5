"""Mistakes in an adapter's options, which are caught before anything is sent."""

import pytest

from agentpause_client import Agent, UsageError
from agentpause_client.adapters.core import Governor

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"waits": True}, "no option waits"),
        ({"endless": True}, "no option endless"),
        ({"tools": ["refund"]}, "options by tool name"),
        ({"tools": {"refund": {"asks": True}}}, "no option asks"),
        ({"tools": {"refund": {"secret": "order"}}}, "AGENTPAUSE_DIGEST_KEY"),
        ({"tools": {"refund": {"key": "{ordr}"}}}, "not a parameter"),
        ({"client": "a model's client"}, "agentpause_client.Agent"),
        ({"wait": "5"}, "number of seconds"),
        ({"idle_seconds": 0.5}, "whole number"),
        ({"parent": object()}, "run.id"),
    ],
)
def test_a_mistake_says_what_to_change(options, advice):
    client = Agent("https://portal.invalid", "token")
    with pytest.raises(UsageError, match=advice):
        Governor({"client": client, **options}).check_tools({"refund": ["order"]})
