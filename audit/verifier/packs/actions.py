"""What became of one governed action, from its entries alone."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from audit.verifier.packs.cells import Masks, seconds, stamp

_WOULD = {"ask": "would_have_been_held", "deny": "would_have_been_denied"}


class Row(NamedTuple):
    """The columns' names and order are public."""

    requested_at: str
    agent: str
    run: str
    entry: str
    step: str = ""
    tool: str = ""
    question: str = ""
    on_behalf_of: str = ""
    requested_arguments: str = ""
    executed_arguments: str = ""
    rules: str = ""
    policy_versions: str = ""
    decision: str = ""
    decided_by: str = ""
    reason: str = ""
    decided_at: str = ""
    seconds_to_decide: str = ""
    cleared_at: str = ""
    outcome: str = ""
    exceptions: str = ""
    history: str = ""


class Said(NamedTuple):
    """A vote, a decision or an exception. `by` is empty for policy and the portal."""

    at: str
    by: str
    what: str
    reason: str = ""


@dataclass
class _Attempt:
    at: str
    args: Any
    outcome: str | None = None


@dataclass
class Action:
    request: dict[str, Any] = field(default_factory=dict)
    history: list[Said] = field(default_factory=list)
    exceptions: list[Said] = field(default_factory=list)
    rules: dict[str, None] = field(default_factory=dict)
    was_held: bool = False
    can_be_undone: bool = False
    _versions: dict[str, None] = field(default_factory=dict)
    _decision: Said = Said("", "", "")  # noqa: RUF009
    _voters: dict[str, str | None] = field(default_factory=dict)  # each with the standing grant that spoke for them
    _steered: bool = False
    _stage: str = "ready"
    _attempt: str | None = None
    _attempts: dict[str, _Attempt] = field(default_factory=dict)

    def add(self, kind: str, at: str, by: str, data: dict[str, Any]) -> None:
        self.rules |= dict.fromkeys(map(_rule, data.get("rules", ())))
        self.rules |= {_rule(match, "observed: "): None for match in data.get("observed", ())}
        self._versions |= {f"{agent} v{version}": None for agent, version in data.get("policy_versions", {}).items()}
        said = Said(at, by, kind.partition(".")[2], data.get("reason", ""))
        if data.get("confirms"):
            self.exceptions.append(said._replace(what="self_confirmation"))
        match kind:
            case "step.proposed" | "step.reopened":
                self.request, self._attempt, self._stage = self.request or data, data["attempt"], "ready"
            case "approval.requested":
                self.was_held, self._stage, self._decision, self._voters = True, "waiting", Said("", "", "pending"), {}
                self._count_grants(data)
            case "approval.voted" | "approval.approved":
                self.history.append(said._replace(what="approved"))
                self._voters[by] = None
                if kind == "approval.approved":
                    self._approve(at, said.reason)
            case "approval.covered":
                self._count_grants(data)
                self._approve(at, data["votes"][-1]["reason"])
            case "approval.steered":
                self._steered = data.get("args") is not None
                self._close(said, "ready" if self._steered else "denied")
            case "approval.denied" | "approval.answered":
                self._close(said, "denied" if kind == "approval.denied" else "done")
            case "approval.expired":
                self._close(Said(at, "", "expired", "Nobody decided in time."), "denied")
                self.exceptions.append(Said(at, "", "expired_request"))
            case "approval.withdrawn" | "approval.voided":
                self._close(said._replace(by=""), "ready")
            case "step.denied":
                self._attempt = data["attempt"]
                self._close(Said(at, "", "denied_by_policy", data["denial"]["reason"]), "denied")
            case "vote.voided":
                self.history.append(Said(at, data["person"], "vote_voided"))
                self._voters.pop(data["person"], None)
            case "step.granted":
                self._grant(at, data)
            case "lease.lapsed":
                self._attempts[data["attempt"]].outcome = "unknown"
                self.exceptions.append(Said(at, "", "unknown_outcome", "Its lease ran out with no report."))
            case "step.reported":
                self._report(at, data)
            case "step.settled":
                self._attempts[data["attempt"]].outcome = data["outcome"]
                self.history.append(said._replace(what=f"settled_as_{data['outcome']}"))

    @property
    def state(self) -> str:
        outcomes = {attempt.outcome for attempt in self._attempts.values()}
        for outcome, state in (("done", "done"), (None, "in_flight"), ("unknown", "unknown")):
            if outcome in outcomes:
                return state
        return "expired" if self._stage == "denied" and self._decision.what == "expired" else self._stage

    def told(self, row: Row, requested_at: str, masks: Masks) -> Row:
        proposal, decision = self.request["proposal"], self._decision
        possible = [attempt for attempt in self._attempts.values() if attempt.outcome != "not_run"]
        ran = next(
            (attempt for attempt in reversed(possible) if attempt.outcome == "done" or self.state != "done"), None
        )
        history = [said._replace(at=stamp(said.at))._asdict() for said in self.history]
        return row._replace(
            step=masks.text(self.request["key"]),
            tool=masks.text(proposal.get("tool")),
            question=masks.text((proposal.get("question") or {}).get("prompt")),
            on_behalf_of=self.request.get("acts_for") or row.on_behalf_of,
            requested_arguments=masks.json(proposal.get("args")),
            executed_arguments=masks.json(ran.args if ran else None),
            rules=masks.text(", ".join(self.rules)),
            policy_versions=", ".join(self._versions),
            decision=decision.what,
            decided_by=", ".join(self._voters),
            reason=masks.text(decision.reason),
            decided_at=stamp(decision.at),
            seconds_to_decide=str(seconds(requested_at, decision.at)) if decision.at else "",
            cleared_at=stamp(ran.at if ran else ""),
            outcome=self.state,
            exceptions=", ".join(dict.fromkeys(said.what for said in self.exceptions)),
            history=masks.json(history or None),
        )

    def _close(self, said: Said, stage: str) -> None:
        self.history.append(said)
        self._decision, self._stage, self._voters = said, stage, {said.by: None} if said.by else {}

    def _approve(self, at: str, reason: str) -> None:
        self._decision, self._stage = Said(at, "", "steered" if self._steered else "approved", reason), "ready"

    def _count_grants(self, data: dict[str, Any]) -> None:
        """Standing grants are looked up afresh each time, so only those among the latest votes count."""
        self._voters = {person: grant for person, grant in self._voters.items() if grant is None}
        for vote in data.get("votes", ()):
            self._voters.setdefault(vote["person"], grant := vote.get("grant"))
            said = Said(vote["at"], vote["person"], "approved_by_grant", f"{vote['reason']} (grant {grant})")
            if grant and all(other[1:] != said[1:] for other in self.history):
                self.history.append(said)
                self.exceptions.append(said._replace(what="standing_grant"))

    def _grant(self, at: str, data: dict[str, Any]) -> None:
        if not data["approval"]:
            self._voters = {}
        self._count_grants(data)
        if would := _WOULD.get(data.get("would") or ""):
            self.exceptions.append(Said(at, "", would))
        unasked = "observed" if would else "allowed_by_policy"
        if not data["approval"] and data.get("votes"):
            self._approve(at, data["votes"][-1]["reason"])
        elif not data["approval"] and self._decision.what != unasked:
            self._decision = Said(at, "", unasked)
        self._stage, self._attempt = "ready", data["attempt"]
        self._attempts[data["attempt"]] = _Attempt(at, data["args"])

    def _report(self, at: str, data: dict[str, Any]) -> None:
        attempt, outcome = self._attempts[data["attempt"]], data["outcome"]
        is_open = attempt.outcome in (None, "unknown")
        if outcome == "failed" and is_open and data["attempt"] == self._attempt and self._stage != "denied":
            self._stage = "failed"
        if attempt.outcome != "done" and (is_open or outcome in ("done", "unknown")):
            attempt.outcome = outcome
        if outcome == "unknown":
            self.exceptions.append(Said(at, "", "unknown_outcome", "The agent could not tell."))
        self.can_be_undone |= bool(data.get("undo"))


def _rule(match: dict[str, Any], how: str = "") -> str:
    when = f" when {match['when']}" if match.get("when") else ""
    return f"{match['name']} ({how}{match['then']}{when})"
