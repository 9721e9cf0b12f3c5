"""What each route answers. These classes are also the source of the OpenAPI schema's responses."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import cache
from http import HTTPStatus
from typing import Any, Generic, Literal, TypeVar

from django.utils import timezone
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict

from approvals import models
from approvals.domain import records
from approvals.domain.approvals import figures, grants
from approvals.domain.approvals.records import ApprovalStatus, GrantStatus
from approvals.domain.dormancy import budgets, sleeping
from approvals.domain.dormancy.records import WokenBy
from approvals.domain.policy import Effect, Match
from approvals.domain.records import Call, Denial, Obligation, Question
from approvals.domain.refusals import Conflict, Forbidden, Invalid, NotFound, OverQuota, Refusal
from approvals.domain.runs.records import Status
from approvals.domain.state import State
from approvals.domain.steps import verdicts
from approvals.domain.steps.records import StepState
from approvals.domain.team.records import Mode
from approvals.models.store import stored_state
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


class Answer(Struct, Generic[T]):
    """To one of several writes in a request. It has one of the two."""

    answer: T | None = None
    refusal: Problem | None = None


# A quota is 429, so that clients leave the run open and come back.
_STATUS = {OverQuota: 429, NotFound: 404, Forbidden: 403, Conflict: 409, Invalid: 422}


def problem(status: int, code: str, detail: str, **facts: Any) -> dict[str, Any]:
    title = HTTPStatus(status).phrase
    return {"type": "about:blank", "title": title, "status": status, "code": code, "detail": detail, **facts}


def refusal(refused: Refusal) -> dict[str, Any]:
    status = next(status for kind, status in _STATUS.items() if isinstance(refused, kind))
    return problem(status, refused.code, refused.detail, **refused.facts)


class Dormancy(records.Dormancy, frozen=True, kw_only=True):
    budget: budgets.Balance


class Pause(Struct, kw_only=True):
    """`source` is the stream that it was placed on."""

    source: str
    by: Actor
    reason: str
    at: datetime
    grace_until: datetime
    seq: int


def _pauses(records: Sequence[records.Pause]) -> list[Pause]:
    return [Pause(**_copied(record, Pause)) for record in records]


class Run(records.Declaration, frozen=True, kw_only=True):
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
    acts_for: str | None
    taken_over: bool
    plan: list[Any]
    context: dict[str, Any]
    next: Any
    obligations: tuple[records.Obligation, ...]
    instructions: tuple[str, ...]
    edits: tuple[records.Edit, ...]
    in_flight: list[str]
    open_interruptions: tuple[records.OpenInterruption, ...]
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
    history: "History | UnsetType" = UNSET
    step: "Answer[Verdict] | UnsetType" = UNSET


def runs(records: Sequence[records.Run]) -> list[Run]:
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
                "history",
                "step",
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


def _dormancy(run: records.Run) -> Dormancy | None:
    if run.dormancy is None:
        return None
    return Dormancy(**asdict(run.dormancy), budget=budgets.balance(stored_state(), run, timezone.now()))


def run(record: records.Run) -> Run:
    return runs([record])[0]


class Attempt(Struct, kw_only=True):
    """`outcome` is null while the lease is live."""

    id: str
    granted_at: datetime
    lease_expires_at: datetime
    outcome: records.Outcome | None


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
    would: Effect | None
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


def reported(run: records.Run, step: records.Step) -> Reported:
    return Reported(key=step.key, state=step.state, result=step.result, seq=run.seq, status=run.status)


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
    edits: tuple[records.Edit, ...] | UnsetType = UNSET
    policy_versions: dict[str, int] | UnsetType = UNSET
    first_run: str | UnsetType = UNSET
    erased: bool | UnsetType = UNSET
    seen: str | UnsetType = UNSET
    mode: Mode | UnsetType = UNSET
    grant: str | UnsetType = UNSET
    in_doubt_since: datetime | UnsetType = UNSET


class SleepVerdict(Struct, kw_only=True):
    verdict: sleeping.SleepVerdict
    seq: int
    budget: budgets.Balance
    wake_by: datetime | UnsetType = UNSET
    woken_by: WokenBy | UnsetType | None = UNSET
    notes: Any = UNSET
    obligations: tuple[records.Obligation, ...] | UnsetType = UNSET
    data: Any = UNSET


class Sleep(records.SleepTerms, frozen=True, kw_only=True):
    key: str
    seq: int
    state: Literal["escalated", "dormant", "awake"]
    notes: Any
    obligations: tuple[Obligation, ...]
    entered_at: datetime | None
    woken_at: datetime | None
    woken_by: WokenBy | None
    data: Any


def sleep(record: records.Sleep) -> Sleep:
    return Sleep(**asdict(record.terms), **_copied(record, Sleep, *record.terms.__struct_fields__))


class Signalled(Struct, kw_only=True):
    """All that a signal token learns. `used` says whether the signal has ended a sleep."""

    key: str
    used: bool


class Memo(Struct, kw_only=True):
    key: str
    seq: int
    value: Any


class History(Struct):
    """The first page of each list that a replay reads."""

    steps: Page[Step]
    memos: Page[Memo]
    sleeps: Page[Sleep]


class Batch(Struct):
    """In the order in which they were sent."""

    results: list[Answer[Reported]]
    steps: list[Answer[Verdict]]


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
    question: records.Question | None
    reason: str | None
    rules: list[str]
    matches: tuple[Match, ...]
    totals: dict[str, Decimal]
    votes: tuple[records.Vote, ...]
    decision: records.Decision | None
    decided_by: str | None
    requested_at: datetime
    expires_at: datetime
    closed_at: datetime | None


def approvals(records: Sequence[records.Approval]) -> list[Approval]:
    state, now = stored_state(), timezone.now()
    return [
        Approval(
            **_copied(record, Approval, "rules", "matches", "totals", "votes"),
            rules=record.rule_names,
            matches=record.rules,
            totals=_totals(state, record, now),
            votes=grants.votes_on(state, record, now),
        )
        for record in records
    ]


def _totals(state: State, record: records.Approval, now: datetime) -> dict[str, Decimal]:
    if record.status != "pending" or all(rule.reached is None for rule in record.rules):
        return {}
    present = figures.present(state, state.get(records.Step, record.run, record.key), record.args, record.rules, now)
    return {rule: figure.total for rule, figure in present.items()}


def approval(record: records.Approval) -> Approval:
    return approvals([record])[0]


class Grant(records.GrantTerms, frozen=True, kw_only=True):
    id: str
    author: str
    status: GrantStatus
    uses: int
    created_at: datetime
    revoked_at: datetime | None


def grant(record: records.Grant) -> Grant:
    rest = _copied(record, Grant, "status", *record.terms.__struct_fields__)
    return Grant(**asdict(record.terms), **rest, status=record.status(timezone.now()))


class PauseState(Struct):
    """The pauses on an agent or on every agent, and the `seq` that a resume takes. `pause` is the latest."""

    seq: int
    paused: bool
    pause: Pause | None
    pauses: list[Pause]


def pause_state(record: records.Agent | records.Portal) -> PauseState:
    pauses = _pauses(record.pauses)
    return PauseState(record.seq, bool(pauses), pauses[-1] if pauses else None, pauses)


class Gap(Struct):
    """While it is `open`, what the agent did from `since`, if that is known, `until` a restore is not reconciled."""

    open: bool
    since: datetime | None
    until: datetime | None


def gap(agent: records.Agent) -> Gap:
    return Gap(agent.gap_to is not None, agent.gap_from, agent.gap_to)


class Token(Struct):
    id: str
    agent: str | None
    person: str | None
    scope: records.Scope
    acts_for: str | None
    expires_at: datetime | None
    mode: Mode | None  # of its agent


def token(record: records.Token) -> Token:
    mode = stored_state().agent(record.agent).settings.mode if record.agent else None
    return Token(**_copied(record, Token, "mode"), mode=mode)


def _copied(record: object, shape: type[Struct], *but: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _fields_but(shape, but)}


@cache
def _fields_but(shape: type[Struct], but: tuple[str, ...]) -> list[str]:
    return [name for name in shape.__struct_fields__ if name not in but]
