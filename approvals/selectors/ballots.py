"""Where a request stands with its quorums: who has voted, in person or by a standing grant, and who still may."""

from datetime import datetime
from typing import NamedTuple

from approvals.domain.approvals import authority, grants
from approvals.domain.policy import Match
from approvals.domain.records import Approval, Vote
from approvals.domain.state import State


class Hold(NamedTuple):
    """One rule that holds the step, with the votes that count for it now."""

    rule: Match
    eligible: list[str]
    votes: list[Vote]

    @property
    def awaited(self) -> list[str]:
        cast = {vote.person for vote in self.votes}
        return [name for name in self.eligible if name not in cast]

    @property
    def met(self) -> bool:
        return len(self.votes) >= self.rule.quorum

    @property
    def unreachable(self) -> bool:
        return len(self.eligible) < self.rule.quorum


class Ballot(NamedTuple):
    holds: list[Hold]
    votes: tuple[Vote, ...]

    @classmethod
    def of(cls, state: State, approval: Approval, now: datetime) -> "Ballot":
        run, step = state.run(approval.run), state.step_of(approval)
        votes, holds = grants.votes_on(state, approval, now), []
        for rule in approval.rules:
            eligible = authority.eligible(state, run, step, rule)
            counted = [vote for vote in votes if vote.person in eligible and (vote.proof or not rule.step_up)]
            holds.append(Hold(rule, eligible, counted))
        return cls(holds, votes)

    @property
    def lapsed(self) -> list[Vote]:
        """Cast by someone who may no longer vote."""
        return [vote for vote in self.votes if not any(vote in hold.votes for hold in self.holds)]

    @property
    def full(self) -> bool:
        """A request can have its votes and still wait: a grant approves no more at once than it has uses."""
        return all(hold.met for hold in self.holds)

    def completed_by(self, person: str) -> bool:
        """Whether it has every vote that it needs once this person approves."""
        return all(len(hold.votes) + (person in hold.awaited) >= hold.rule.quorum for hold in self.holds)

    def spent_vote(self, person: str) -> Vote | None:
        """Their vote, if only other people can now move the request on."""
        return None if self.completed_by(person) else next((vote for vote in self.votes if vote.person == person), None)
