"""A gateway sends its own token and its caller's, joined by a plus."""

from tests.support.api import Caller
from tests.support.team import REFUND


def pair(team, own, callers):
    return Caller(team.portal.send, own.name, f"{own.token}+{callers.token}")


def test_it_acts_for_the_callers_person_while_both_tokens_are_valid(team):
    callers = team.caller("agent", "bot", "--scope", "gateway", "--for", team.owner.name)
    gateway, anothers = pair(team, team.agent, callers), team.agent.open()
    team.owner.decide(gateway.open().ask("refund", REFUND), "approve", 403)
    gateway.get(f"/runs/{anothers.id}", 404)
    team.portal.command("token", "revoke", callers.token)
    gateway.get("/runs", 401)


def test_no_other_pair_is_anybody(team):
    team.subagent()
    callers = team.caller("agent", "bot", "--scope", "gateway", "--for", team.owner.name)
    for own, other in [
        (callers, callers),
        (callers, team.agent),
        (team.agent, team.agent),
        (team.owner, callers),
        (team.caller("agent", "bot", "--scope", "read"), callers),
        (team.caller("agent", "helper"), callers),
        (team.caller("agent", "bot", "--for", team.backup.name), callers),
    ]:
        pair(team, own, other).get("/runs", 401)
