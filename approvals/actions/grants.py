"""Making and revoking standing grants. Both reach every run of an agent, so they keep out other writers."""

from approvals import access
from approvals.access import Caller
from approvals.actions.write import write
from approvals.contract import grants
from approvals.contract.state import Grant, GrantTerms
from approvals.contract.turn import Turn


def create(caller: Caller, terms: GrantTerms, made_from: str | None = None) -> tuple[Grant, bool]:
    """The caller's grant with this key, and whether it is new."""

    def rule(turn: Turn) -> tuple[Grant, bool]:
        access.agent_to_grant(turn.world, caller, terms.agent)
        return grants.create(turn, terms, made_from)

    return write(caller, rule, exclusive=True)[1]


def revoke(caller: Caller, grant_id: str, reason: str) -> Grant:
    def rule(turn: Turn) -> None:
        grants.revoke(turn, access.grant_for(turn.world, caller, grant_id, revoke=True), reason)

    return write(caller, rule, exclusive=True)[0].world.get(Grant, grant_id)
