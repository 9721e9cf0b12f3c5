"""Changes to a run that several kinds of event make."""

from collections.abc import Iterable
from typing import Any

from msgspec import UNSET

from approvals.domain.records import Resumption, Run
from approvals.domain.state import State
from audit.format import Draft


def given(event: object, *names: str) -> dict[str, Any]:
    return {name: getattr(event, name) for name in names if getattr(event, name) is not UNSET}


def without(keys: tuple[str, ...], key: str) -> tuple[str, ...]:
    return tuple(other for other in keys if other != key)


def worked_on(state: State, run: Run) -> None:
    """Progress shows that a process has the run, whether or not it claimed it."""
    state.change(run, released=False, unblocked=False)


def unblock(state: State, run: Run, entry: Draft) -> None:
    state.change(run, unblocked=True, unblocked_seq=entry.seq)


def has_news(state: State, run: Run, entry: Draft, key: str) -> None:
    state.change(run, undelivered=(*without(run.undelivered, key), key))
    unblock(state, run, entry)


def end_hold(state: State, run: Run, entry: Draft) -> None:
    state.change(run, hold_seq=entry.seq, hold_ended_at=entry.time, credentials_due=bool(run.declared.credentials))


def unpause(state: State, run: Run) -> None:
    state.change(run, pauses=(), told_to_stop=False, stopped=False, frozen_seq=None, stopped_before=None)


def resumption(entry: Draft) -> dict[str, Resumption]:
    """The field to set, if the entry lifts pauses at their source."""
    return {"resumed": Resumption(by=entry.actor, reason=entry.data.reason, seq=entry.seq)} if entry.data.lifted else {}


def invite(state: State, run: Run, people: Iterable[str | None]) -> None:
    if newcomers := [name for name in dict.fromkeys(people) if name and name not in run.guests]:
        state.change(run, guests=(*run.guests, *newcomers))
