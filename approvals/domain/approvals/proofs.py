"""When it is not enough that a vote comes from someone's account: step-up rules, and the wait after a reset."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any, NamedTuple

from approvals.domain.approvals import authority
from approvals.domain.policy import Match
from approvals.domain.records import Approval, Person
from approvals.domain.refusals import Conflict
from approvals.domain.state import State


class Demand(NamedTuple):
    """What stands between a person and a vote that would let a step run."""

    step_up: Match | None = None  # a rule that wants a passkey or an authenticator code
    why_waits: str | None = None

    def require(self, proof: str | None) -> None:
        if self.why_waits:
            raise Conflict("votes_wait", self.why_waits)
        if self.step_up and not proof:
            detail = (
                f'The rule "{self.step_up.name}" needs your passkey or a code from your authenticator app with this'
                " vote. Cast it on the request's page in the portal."
            )
            raise Conflict("step_up_required", detail)


def demand(
    state: State, approval: Approval, person: str, now: datetime, steered: dict[str, Any] | None = None
) -> Demand:
    """Today's rules count beside those that it was held under, since the gate will go by them."""
    run, step = state.run(approval.run), state.step_of(approval)
    rules = [*approval.rules, *authority.assess(state, run, step, step.args, now).asks]
    if steered is None:
        rules = [rule for rule in rules if person in authority.eligible(state, run, step, rule)]
    else:  # a steer can take the step out from under a rule that the person has no vote in
        rules += authority.assess(state, run, step, steered, now).asks
    step_up = next((rule for rule in rules if rule.step_up), None)
    return Demand(step_up, why_waits(state.get(Person, person), rules, now))


def why_waits(person: Person, rules: Collection[Match], now: datetime) -> str | None:
    """Why the person cannot vote under these rules yet."""
    for wait in reversed(person.waits_at(now)):
        for rule in rules:
            if rule.step_up or (rule.quorum > 1 and wait.cause != "new_factor"):
                until = wait.until.astimezone(UTC)
                return (
                    f'Your votes under the rule "{rule.name}" wait until {until.day} {until:%b %Y, %H:%M}'
                    f" UTC, because {wait.why}. Another administrator can end the wait on your page under"
                    " People. You can still deny."
                )
    return None
