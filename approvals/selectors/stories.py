"""What became of a step: the rules that met it, everyone who had a say, and the arguments at each stage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import Q

from approvals.domain import events as ev
from approvals.domain.policy import Match
from approvals.domain.records import Step, Vote
from approvals.domain.steps.records import NOBODY_DECIDED
from approvals.models.plans import unplanned
from approvals.models.replay import event_of
from audit.models import Entry

_SAYS = (
    Q(type__startswith="approval.")
    | Q(type__in=[ev.StepDenied.TYPE, ev.StepSettled.TYPE, ev.VoteVoided.TYPE, ev.UndoRequested.TYPE])
    | Q(type=ev.StepReported.TYPE, payload=None)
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
    """`decision`, `deciders`, `reason` and `decided_at` are those of the latest decision. `says` has them all.

    If it is `incomplete`, an entry that may be about the step has lost its payload, and the rest may mislead.
    """

    step: Step
    says: list[Say] = field(default_factory=list)
    rules: list[Match] = field(default_factory=list)
    policy_versions: list[tuple[str, int]] = field(default_factory=list)
    decision: str = ""
    reason: str = ""
    decided_at: datetime | None = None
    approved_args: dict[str, Any] | None = None
    executed_args: dict[str, Any] | None = None
    incomplete: bool = False
    _steered_args: dict[str, Any] | None = None
    _counted: list[Vote] = field(default_factory=list)

    @property
    def deciders(self) -> list[str]:
        return [vote.person for vote in self._counted]

    def add(self, entry: Entry, event: ev.Event) -> None:
        self.rules += getattr(event, "rules", ())
        self.policy_versions += getattr(event, "policy_versions", {}).items()
        at, person = entry.time, entry.actor_name
        match event:
            case ev.ApprovalRequested():
                self._decide("pending", None, "", event.votes)
            case ev.ApprovalVoted():
                self._vote(Vote(person=person, at=at, reason=event.reason))
            case ev.ApprovalApproved():
                self._approve(at, [Vote(person=person, at=at, reason=event.reason)])
            case ev.ApprovalCovered():
                self._keep_grants(event.votes)
                self._approve(at, event.votes)
            case ev.ApprovalSteered():
                self._close(Say(at, person, "steered", event.reason))
                self.approved_args = self._steered_args = event.args
            case ev.ApprovalDenied() | ev.ApprovalAnswered():
                self._close(Say(at, person, entry.type.removeprefix("approval."), event.reason))
            case ev.ApprovalExpired():
                self._close(Say(at, None, "expired", NOBODY_DECIDED))
            case ev.ApprovalWithdrawn():
                self._close(Say(at, None, "withdrawn", event.reason))
            case ev.ApprovalVoided():
                self._close(Say(at, None, "voided", event.reason))
            case ev.StepDenied():
                self._close(Say(at, None, "denied_by_policy", event.denial.reason))
            case ev.VoteVoided():
                self.says.append(Say(at, event.person, "vote_voided", "They were deactivated."))
                self._recount([vote for vote in self._counted if vote.person != event.person])
            case ev.UndoRequested():
                self.says.append(Say(at, person, "undo_requested", event.reason))
            case ev.StepSettled():
                self.says.append(Say(at, person, f"settled_as_{event.outcome}", event.reason))
            case ev.StepGranted():
                self._grant(at, event)

    def _decide(self, decision: str, at: datetime | None, reason: str, votes: Sequence[Vote]) -> None:
        self.decision, self.decided_at, self.reason, self._counted = decision, at, reason, list(votes)
        self.approved_args = None

    def _close(self, say: Say) -> None:
        self.says.append(say)
        votes = [Vote(person=say.by, at=say.at, reason=say.reason)] if say.by else []
        self._decide(say.what, say.at, say.reason, votes)

    def _vote(self, vote: Vote) -> None:
        if vote.grant is None or all(say.grant != vote.grant for say in self.says):
            self.says.append(Say(vote.at, vote.person, "approved", vote.reason, vote.grant))
        if all((other.person, other.grant) != (vote.person, vote.grant) for other in self._counted):
            self._counted = [*(other for other in self._counted if other.person != vote.person), vote]

    def _keep_grants(self, votes: Sequence[Vote]) -> None:
        """Standing grants are looked up afresh each time, so only those among the latest votes count."""
        standing = {None, *(vote.grant for vote in votes)}
        self._recount([vote for vote in self._counted if vote.grant in standing])

    def _recount(self, left: list[Vote]) -> None:
        if left != self._counted and self.decided_at:
            self.reason = left[-1].reason if left else ""
        self._counted = left

    def _approve(self, at: datetime, votes: Sequence[Vote]) -> None:
        for vote in votes:
            self._vote(vote)
        steered = self._steered_args
        self._decide("approved" if steered is None else "steered", at, votes[-1].reason, self._counted)
        self.approved_args = self.step.proposal.args if steered is None else steered

    def _grant(self, at: datetime, event: ev.StepGranted) -> None:
        if event.approval:
            before = list(self._counted)
            for vote in event.votes:
                self._vote(vote)
            self._keep_grants(event.votes)
            # Another's grant stands in for a vote that is gone, so the decision was complete only now.
            gone = any(vote not in self._counted for vote in before) or any(s.what == "vote_voided" for s in self.says)
            if gone and any(vote not in before for vote in self._counted):
                self.reason, self.decided_at = self._counted[-1].reason, at
        elif event.votes:
            self._counted = []
            self._approve(at, event.votes)
        elif self.decision != (unasked := "observed" if event.would in ("ask", "deny") else "allowed_by_policy"):
            self._decide(unasked, at, "", [])
        attempt = self.step.granted(event.attempt)
        # The arguments of an attempt that is known to have had the effect outrank those of any other.
        if attempt and (attempt.outcome == "done" or (attempt.outcome != "not_run" and self.step.state != "done")):
            self.executed_args = event.args


def stories(steps: Sequence[Step]) -> list[Story]:
    """In three queries. Call it in the snapshot in which the steps were read."""
    told: dict[tuple[str, str], list[tuple[Entry, ev.Event]]] = {(f"run:{s.run}", s.key): [] for s in steps}
    keys: dict[str, str] = {}
    blanks: dict[str, list[int]] = {}
    for entry in _entries(steps):
        if entry.erased:
            if entry.type != ev.StepGranted.TYPE:  # whose step is known by its time
                blanks.setdefault(entry.stream, []).append(entry.seq)
            continue
        event = event_of(entry)
        key = getattr(event, "key", None) or keys.get(getattr(event, "token", ""), "")
        for about in event.queue if isinstance(event, ev.UndoRequested) else [key]:
            if (entry.stream, about) in told:
                told[entry.stream, about].append((entry, event))
                if isinstance(event, ev.ApprovalRequested):
                    keys[event.token] = key
    lost = _blank_moments(steps)
    found = [Story(step, incomplete=_may_lack(step, blanks, lost)) for step in steps]
    for story, own in zip(found, told.values(), strict=True):
        for entry, event in sorted(own, key=lambda pair: pair[0].seq):
            story.add(entry, event)
    return found


def _may_lack(step: Step, blanks: dict[str, list[int]], lost: set[tuple[str, datetime]]) -> bool:
    """Only its payload said which step a decision was about, so it may be any that was not yet done."""
    stream = f"run:{step.run}"
    if any((stream, moment) in lost for moment in _moments(step)):
        return True
    return not _uneventful(step) and any(step.seq < seq <= (step.done_seq or seq) for seq in blanks.get(stream, ()))


def _moments(step: Step) -> set[datetime]:
    return {step.proposed_at, step.done_at or step.proposed_at, *(attempt.granted_at for attempt in step.attempts)}


def _blank_moments(steps: Sequence[Step]) -> set[tuple[str, datetime]]:
    """Where and when a request, grant or result of these steps has no payload."""
    kinds = (ev.StepProposed.TYPE, ev.StepGranted.TYPE, ev.StepReported.TYPE)
    own = unplanned(Q(stream__in={f"run:{step.run}" for step in steps}))
    moments = {moment for step in steps for moment in _moments(step)}
    return set(Entry.objects.filter(own, type__in=kinds, time__in=moments, payload=None).values_list("stream", "time"))


def _entries(steps: Sequence[Step]) -> Iterator[Entry]:
    """No index leads from a step to its entries. A grant is found by its time, and the rest by reading on."""
    entries = Entry.objects.select_related("payload").defer("text")
    granted_at = {attempt.granted_at for step in steps for attempt in step.attempts}
    streams = {f"run:{step.run}" for step in steps}
    yield from entries.filter(unplanned(Q(stream__in=streams)), type=ev.StepGranted.TYPE, time__in=granted_at)
    first = {step.run: step.seq for step in sorted(steps, key=lambda step: -step.seq) if not _uneventful(step)}
    if first:
        later = reduce(or_, (Q(stream=f"run:{run}", seq__gt=seq) for run, seq in first.items()))
        yield from entries.filter(later, unplanned(_SAYS)).order_by("stream", "seq").iterator(100)


def _uneventful(step: Step) -> bool:
    """It was granted as it was asked for, and the agent's one report was that it is done."""
    attempts = [(a.granted_at, a.reports, a.settled_as) for a in step.attempts]
    return not step.is_undo and attempts == [(step.proposed_at, ("done",), None)]
