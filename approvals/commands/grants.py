"""Making and revoking standing grants. Both reach every run of an agent, so they keep out other writers."""

from typing import Any

from approvals import access
from approvals.access import Caller
from approvals.commands.base import Command, Done
from approvals.commands.write import write
from approvals.domain.approvals import grants
from approvals.domain.context import CommandContext
from approvals.domain.records import Grant, GrantTerms
from approvals.domain.state import State
from approvals.selectors import responses


def create(caller: Caller, terms: GrantTerms, made_from: str | None = None) -> tuple[Grant, bool]:
    """The caller's grant with this key, and whether it is new."""

    def rule(ctx: CommandContext) -> tuple[Grant, bool]:
        access.agent_to_grant(ctx.state, caller, terms.agent)
        return grants.create(ctx, terms, made_from)

    return write(caller, rule, exclusive=True)[1]


class Revoke(Command):
    """End a standing grant. A step that it approved, and that has not yet gone, asks again."""

    operation, response = "revoke_grant", responses.Grant
    common_reasons = ("No longer needed", "Too broad", "Made by mistake")
    success = "The grant is revoked."

    @classmethod
    def authorise(cls, state: State, caller: Caller, target: str) -> Grant:
        return access.grant_for(state, caller, target, revoke=True)

    @classmethod
    def perform(cls, caller: Caller, target: str, fields: dict[str, Any]) -> Done:
        def rule(ctx: CommandContext) -> None:
            grants.revoke(ctx, cls.authorise(ctx.state, caller, target), fields["reason"])

        return Done(write(caller, rule, exclusive=True)[0].state.get(Grant, target))

    @classmethod
    def respond(cls, done: Done) -> Any:
        return responses.grant(done.record)
