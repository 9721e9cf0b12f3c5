"""What became of a step: the rules that met it, everyone who had a say, and the arguments at each stage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import Q

from approvals.actions.searches import unindexed
from approvals.contract import events as ev
from approvals.contract.policy import Match
from approvals.contract.state import Step, Vote
from approvals.models.replay import event_of
from audit.models import Entry

_SAYS = (
    Q(type__startswith="approval.")
    | Q(type__in=[ev.StepDenied.TYPE, ev.StepSettled.TYPE, ev.VoteVoided.TYPE])
    | Q(type=ev.StepReported.TYPE, payload__text__contains='"outcome":"failed"')
)


class Say(NamedTuple):
    """`by` is None for policy and the portal. With a `grant`, that standing grant spoke for them."""

    at: datetime
    by: str | None
    what: str
    reason: str
    grant: str | None = None


@dataclass
class Story:
    """`decision`, `deciders`, `reason` and `decided_at` are those of the latest decision. `says` has them all."""

    step: Step
    says: list[Say] = field(default_factory=list)
    rules: list[Match] = field(default_factory=list)
    policy_versions: list[tuple[str, int]] = field(default_factory=list)
    decision: str = ""
    deciders: list[str] = field(default_factory=list)
    reason: str = ""
    decided_at: datetime | None = None
    failed_at: datetime | None = None
    approved_args: dict[str, Any] | None = None
    executed_args: dict[str, Any] | None = None
    _steered_args: dict[str, Any] | None = None

    def add(self, entry: Entry, event: ev.Event) -> None:
        self.rules += getattr(event, "rules", ())
        self.policy_versions += getattr(event, "policy_versions", {}).items()
        at, person = entry.time, entry.actor_name
        match event:
            case ev.ApprovalRequested():
                self._decide("pending", None, "", [vote.person for vote in event.votes])
            case ev.ApprovalVoted():
                self._vote(Vote(person=person, at=at, reason=event.reason))
            case ev.ApprovalApproved():
                self._approve(at, [Vote(person=person, at=at, reason=event.reason)])
            case ev.ApprovalCovered():
                self._approve(at, event.votes)
            case ev.ApprovalSteered():
                self._close(Say(at, person, "steered", event.reason))
                self.approved_args = self._steered_args = event.args
            case ev.ApprovalDenied() | ev.ApprovalAnswered():
                self._close(Say(at, person, entry.type.removeprefix("approval."), event.reason))
            case ev.ApprovalExpired():
                self._close(Say(at, None, "expired", "Nobody decided in time."))
            case ev.ApprovalWithdrawn():
                self._close(Say(at, None, "withdrawn", event.reason))
            case ev.StepDenied():
                self._close(Say(at, None, "denied_by_policy", event.denial.reason))
            case ev.VoteVoided():
                self.says.append(Say(at, event.person, "vote_voided", "They were deactivated."))
                self.deciders = [name for name in self.deciders if name != event.person]
            case ev.StepSettled():
                self.says.append(Say(at, person, f"settled_as_{event.outcome}", event.reason))
            case ev.StepReported(outcome="failed"):
                self.failed_at = at
            case ev.StepGranted():
                self._grant(at, event)

    def _decide(self, decision: str, at: datetime | None, reason: str, deciders: list[str]) -> None:
        self.decision, self.decided_at, self.reason, self.deciders = decision, at, reason, deciders
        self.approved_args = None

    def _close(self, say: Say) -> None:
        self.says.append(say)
        self._decide(say.what, say.at, say.reason, [say.by] if say.by else [])

    def _vote(self, vote: Vote) -> None:
        if vote.grant is None or all(say.grant != vote.grant for say in self.says):
            self.says.append(Say(vote.at, vote.person, "approved", vote.reason, vote.grant))
        if vote.person not in self.deciders:
            self.deciders.append(vote.person)

    def _approve(self, at: datetime, votes: Sequence[Vote]) -> None:
        for vote in votes:
            self._vote(vote)
        steered = self._steered_args
        self._decide("approved" if steered is None else "steered", at, votes[-1].reason, self.deciders)
        self.approved_args = self.step.proposal.args if steered is None else steered

    def _grant(self, at: datetime, event: ev.StepGranted) -> None:
        if event.approval:
            for vote in event.votes:
                self._vote(vote)
        elif event.votes:
            self.deciders = []
            self._approve(at, event.votes)
        elif self.decision != "allowed_by_policy":
            self._decide("allowed_by_policy", at, "", [])
        attempt = self.step.granted(event.attempt)
        # The arguments of an attempt that is known to have had the effect outrank those of any other.
        if attempt and (attempt.outcome == "done" or (attempt.outcome != "not_run" and self.step.state != "done")):
            self.executed_args = event.args


def stories(steps: Sequence[Step]) -> list[Story]:
    """In two queries. Call it in the snapshot in which the steps were read."""
    told: dict[tuple[str, str], list[tuple[Entry, ev.Event]]] = {(f"run:{s.run}", s.key): [] for s in steps}
    keys: dict[str, str] = {}
    for entry in _entries(steps):
        event = event_of(entry)
        key = getattr(event, "key", None) or keys.get(getattr(event, "token", ""), "")
        if (entry.stream, key) in told:
            told[entry.stream, key].append((entry, event))
            if isinstance(event, ev.ApprovalRequested):
                keys[event.token] = key
    found = [Story(step) for step in steps]
    for story, own in zip(found, told.values(), strict=True):
        for entry, event in sorted(own, key=lambda pair: pair[0].seq):
            story.add(entry, event)
    return found


def _entries(steps: Sequence[Step]) -> Iterator[Entry]:
    """No index leads from a step to its entries. A grant is found by its time, and the rest by reading on."""
    entries = Entry.objects.select_related("payload").defer("text").exclude(payload=None)
    granted_at = {attempt.granted_at for step in steps for attempt in step.attempts}
    streams = {f"run:{step.run}" for step in steps}
    yield from entries.filter(unindexed(Q(stream__in=streams)), type=ev.StepGranted.TYPE, time__in=granted_at)
    first = {step.run: step.seq for step in sorted(steps, key=lambda step: -step.seq) if not _uneventful(step)}
    if first:
        later = reduce(or_, (Q(stream=f"run:{run}", seq__gt=seq) for run, seq in first.items()))
        yield from entries.filter(later, unindexed(_SAYS)).order_by("stream", "seq").iterator(100)


def _uneventful(step: Step) -> bool:
    """It was granted as it was asked for, and the agent's one report was that it is done."""
    return [(a.granted_at, a.reports, a.settled_as) for a in step.attempts] == [(step.proposed_at, ("done",), None)]
