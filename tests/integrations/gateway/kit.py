import re

import pytest
import stripe

from tests.support.api import Run


def refusal(call, *args, **options):
    with pytest.raises(stripe.StripeError) as raised:
        call(*args, **options)
    return raised.value


def approval_in(team, said):
    return team.owner.get("/approvals/" + re.search(r"approval (\S+),", str(said))[1])


def newest_run(team):
    return Run(team.agent, team.agent.get("/runs", limit=1)["results"][0]["id"])


def steps(team):
    return list(newest_run(team).steps().values())
