"""Changes to a run that several kinds of event make."""

from collections.abc import Iterable
from typing import Any

from msgspec import UNSET

from approvals.contract.state import Resumption, Run
from approvals.contract.world import World
from audit.format import Draft


def given(event: object, *names: str) -> dict[str, Any]:
    return {name: getattr(event, name) for name in names if getattr(event, name) is not UNSET}


def without(keys: tuple[str, ...], key: str) -> tuple[str, ...]:
    return tuple(other for other in keys if other != key)


def worked_on(world: World, run: Run) -> None:
    """Progress shows that a process has the run, whether or not it claimed it."""
    world.change(run, released=False, unblocked=False)


def unblock(world: World, run: Run, entry: Draft) -> None:
    world.change(run, unblocked=True, unblocked_seq=entry.seq)


def has_news(world: World, run: Run, entry: Draft, key: str) -> None:
    world.change(run, undelivered=(*without(run.undelivered, key), key))
    unblock(world, run, entry)


def end_hold(world: World, run: Run, entry: Draft) -> None:
    world.change(run, hold_seq=entry.seq, hold_ended_at=entry.time, credentials_due=bool(run.declared.credentials))


def unpause(world: World, run: Run) -> None:
    world.change(run, pauses=(), told_to_stop=False, stopped=False, frozen_seq=None, stopped_before=None)


def resumption(entry: Draft) -> dict[str, Resumption]:
    """The field to set, if the entry lifts pauses at their source."""
    return {"resumed": Resumption(by=entry.actor, reason=entry.data.reason, seq=entry.seq)} if entry.data.lifted else {}


def invite(world: World, run: Run, people: Iterable[str | None]) -> None:
    if newcomers := [name for name in dict.fromkeys(people) if name and name not in run.guests]:
        world.change(run, guests=(*run.guests, *newcomers))
