"""What each route answers. These classes are also the source of the OpenAPI schema's responses."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Any, Generic, Literal, TypeVar

from django.utils import timezone
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict

from approvals import models
from approvals.contract import budgets, dormancy, figures, grants, state, verdicts
from approvals.contract.policy import Match
from approvals.contract.state import Call, Denial, Obligation, Question
from approvals.contract.state.grants import GrantStatus
from approvals.contract.state.runs import Status
from approvals.contract.state.sleeps import WokenBy
from approvals.contract.state.steps import ApprovalStatus, StepState
from approvals.contract.world import World
from approvals.models.store import stored_world
from audit.format import Actor

T = TypeVar("T")


class Page(Struct, Generic[T]):
    results: list[T]
    next: str | None


class FieldError(Struct):
    field: str
    detail: str


class Problem(Struct, kw_only=True):
    """RFC 9457. `code` is stable; some codes add members of their own."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: list[FieldError] | UnsetType = UNSET


class Dormancy(state.Dormancy, frozen=True, kw_only=True):
    budget: budgets.Balance


class Pause(Struct, kw_only=True):
    """`source` is the stream that it was placed on."""

    source: str
    by: Actor
    reason: str
    at: datetime
    grace_until: datetime
    seq: int


def _pauses(records: Sequence[state.Pause]) -> list[Pause]:
    return [Pause(**_copied(record, Pause)) for record in records]


class Run(state.Declaration, frozen=True, kw_only=True):
    id: str
    seq: int
    agent: str
    key: str
    task: str | None
    parent: str | None
    root: str
    status: Status
    liveness: Literal["ok", "lost"]
    owner: str
    taken_over: bool
    plan: list[Any]
    context: dict[str, Any]
    next: Any
    obligations: tuple[state.Obligation, ...]
    instructions: tuple[str, ...]
    edits: tuple[state.Edit, ...]
    in_flight: list[str]
    open_interruptions: tuple[state.OpenInterruption, ...]
    pauses: list[Pause]
    unacknowledged: list[str]
    undelivered: tuple[str, ...]
    undo_queue: tuple[str, ...]
    undo_below: bool
    released: bool
    worker: str | None
    dormancy: Dormancy | None
    result: Any
    opened_at: datetime
    last_contact_at: datetime
    ended_at: datetime | None


def runs(records: Sequence[state.Run]) -> list[Run]:
    roots = {run.root for run in records if run.children}
    unstopped = _unstopped(roots) if roots else []
    return [
        Run(
            **asdict(run.declared),
            **_copied(
                run,
                Run,
                *run.declared.__struct_fields__,
                "edits",
                "in_flight",
                "open_interruptions",
                "unacknowledged",
                "dormancy",
                "pauses",
            ),
            dormancy=_dormancy(run),
            pauses=_pauses(run.pauses),
            edits=run.unconfirmed_edits,
            in_flight=list(run.leases),
            open_interruptions=run.interruptions,
            unacknowledged=[run.id] * run.unstopped + [below for below, above in unstopped if run.id in above],
        )
        for run in records
    ]


def _unstopped(roots: set[str]) -> list[tuple[str, tuple[str, ...]]]:
    return list(models.Run.objects.filter(root__in=roots, unstopped=True).values_list("id", "ancestors"))


def _dormancy(run: state.Run) -> Dormancy | None:
    if run.dormancy is None:
        return None
    return Dormancy(**asdict(run.dormancy), budget=budgets.balance(stored_world(), run, timezone.now()))


def run(record: state.Run) -> Run:
    return runs([record])[0]


class Attempt(Struct, kw_only=True):
    """`outcome` is null while the lease is live."""

    id: str
    granted_at: datetime
    lease_expires_at: datetime
    outcome: state.Outcome | None


class Step(Struct, kw_only=True):
    key: str
    seq: int
    state: StepState
    tool: str | None
    args: dict[str, Any] | None
    proposed_args: dict[str, Any] | None
    question: Question | None
    attempt: str | None
    attempts: list[Attempt]
    approval: str | None
    grants: tuple[str, ...]
    policy_versions: dict[str, int]
    instruction: str | None
    denial: Denial | None
    result: Any
    error: Any
    undo: Call | None
    undone: bool


class Reported(Struct, kw_only=True):
    """The step's state and result after a report or a settlement, with the run's `seq` and `status`."""

    key: str
    state: StepState
    result: Any
    seq: int
    status: Status


class Verdict(Struct, kw_only=True):
    verdict: verdicts.Kind
    seq: int
    attempt: str | None
    args: dict[str, Any] | UnsetType | None = UNSET
    lease_seconds: int | UnsetType = UNSET
    idempotency_key: str | UnsetType = UNSET
    instruction: str | UnsetType | None = UNSET
    result: Any = UNSET
    error: Any = UNSET
    undone: bool | UnsetType = UNSET
    by: Literal["person", "policy", "system"] | UnsetType = UNSET
    reason: str | UnsetType = UNSET
    approval: str | UnsetType = UNSET
    rules: list[str] | UnsetType = UNSET
    matches: tuple[Match, ...] | UnsetType = UNSET
    credentials: tuple[str, ...] | UnsetType = UNSET
    edits: tuple[state.Edit, ...] | UnsetType = UNSET
    policy_versions: dict[str, int] | UnsetType = UNSET
    first_run: str | UnsetType = UNSET
    erased: bool | UnsetType = UNSET
    seen: str | UnsetType = UNSET


class SleepVerdict(Struct, kw_only=True):
    verdict: dormancy.SleepVerdict
    seq: int
    budget: budgets.Balance
    wake_by: datetime | UnsetType = UNSET
    woken_by: WokenBy | UnsetType | None = UNSET
    notes: Any = UNSET
    obligations: tuple[state.Obligation, ...] | UnsetType = UNSET
    data: Any = UNSET


class Sleep(state.SleepTerms, frozen=True, kw_only=True):
    key: str
    seq: int
    state: Literal["escalated", "dormant", "awake"]
    notes: Any
    obligations: tuple[Obligation, ...]
    entered_at: datetime | None
    woken_at: datetime | None
    woken_by: WokenBy | None
    data: Any


def sleep(record: state.Sleep) -> Sleep:
    return Sleep(**asdict(record.terms), **_copied(record, Sleep, *record.terms.__struct_fields__))


class Signalled(Struct, kw_only=True):
    """All that a signal token learns. `used` says whether the signal has ended a sleep."""

    key: str
    used: bool


class Memo(Struct, kw_only=True):
    key: str
    seq: int
    value: Any


class Remembered(Struct, kw_only=True):
    """The first value stored under the key, with the run's `seq` and `status`."""

    key: str
    value: Any
    seq: int
    status: Status


class Approval(Struct, kw_only=True):
    token: str
    run: str
    key: str
    status: ApprovalStatus
    tool: str | None
    args: dict[str, Any] | None
    question: state.Question | None
    reason: str | None
    rules: list[str]
    matches: tuple[Match, ...]
    totals: dict[str, Decimal]
    votes: tuple[state.Vote, ...]
    decision: state.Decision | None
    decided_by: str | None
    requested_at: datetime
    expires_at: datetime
    closed_at: datetime | None


def approvals(records: Sequence[state.Approval]) -> list[Approval]:
    world, now = stored_world(), timezone.now()
    return [
        Approval(
            **_copied(record, Approval, "rules", "matches", "totals", "votes"),
            rules=record.rule_names,
            matches=record.rules,
            totals=_totals(world, record, now),
            votes=grants.votes_on(world, record, now),
        )
        for record in records
    ]


def _totals(world: World, record: state.Approval, now: datetime) -> dict[str, Decimal]:
    if record.status != "pending" or all(rule.reached is None for rule in record.rules):
        return {}
    present = figures.present(world, world.get(state.Step, record.run, record.key), record.args, record.rules, now)
    return {rule: figure.total for rule, figure in present.items()}


def approval(record: state.Approval) -> Approval:
    return approvals([record])[0]


class Grant(state.GrantTerms, frozen=True, kw_only=True):
    id: str
    author: str
    status: GrantStatus
    uses: int
    created_at: datetime
    revoked_at: datetime | None


def grant(record: state.Grant) -> Grant:
    rest = _copied(record, Grant, "status", *record.terms.__struct_fields__)
    return Grant(**asdict(record.terms), **rest, status=record.status(timezone.now()))


class PauseState(Struct):
    """The pauses on an agent or on every agent, and the `seq` that a resume takes. `pause` is the latest."""

    seq: int
    paused: bool
    pause: Pause | None
    pauses: list[Pause]


def pause_state(record: state.Agent | state.Portal) -> PauseState:
    pauses = _pauses(record.pauses)
    return PauseState(record.seq, bool(pauses), pauses[-1] if pauses else None, pauses)


class Gap(Struct):
    """While it is `open`, what the agent did from `since`, if that is known, `until` a restore is not reconciled."""

    open: bool
    since: datetime | None
    until: datetime | None


def gap(agent: state.Agent) -> Gap:
    return Gap(agent.gap_to is not None, agent.gap_from, agent.gap_to)


class Token(Struct):
    id: str
    agent: str | None
    person: str | None
    scope: state.Scope
    acts_for: str | None
    expires_at: datetime | None


def token(record: state.Token) -> Token:
    return Token(**_copied(record, Token))


def _copied(record: object, shape: type[Struct], *but: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _fields_but(shape, but)}


@cache
def _fields_but(shape: type[Struct], but: tuple[str, ...]) -> list[str]:
    return [name for name in shape.__struct_fields__ if name not in but]
