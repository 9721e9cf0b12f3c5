"""The one write path: lock, authorise, decide, append, project, queue notifications, commit, wake listeners."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

from django.utils import timezone

from approvals import access, models
from approvals.access import Caller, Permission
from approvals.commands import locks, outbox, quotas, reading, wakeups
from approvals.domain.context import CommandContext
from approvals.domain.events import Event
from approvals.domain.execution import execute
from approvals.domain.records import Run
from approvals.domain.refusals import Refusal
from approvals.domain.runs import lifecycle
from approvals.domain.state import State
from approvals.models import store
from audit import journal, statements
from audit.format import ERASURES, Draft

T = TypeVar("T")
_recorded: ContextVar[list[Draft] | None] = ContextVar("recorded", default=None)


def write(
    caller: Caller,
    rule: Callable[[CommandContext], T],
    *,
    run_id: str | None = None,
    lock: Callable[[], None] | None = None,
    expects: Sequence[store.Read] = (),
    exclusive: bool = False,
    dry_run: bool = False,
) -> tuple[CommandContext, T]:
    """Run the rule, which authorises its caller, and save what it records. Returns its context and the rule's answer.

    `expects` are reads that the rule is likely to make. They go to the database together with the locks.
    """

    def work() -> tuple[CommandContext, T | Refusal]:
        source, last_entry = _lock_and_read(run_id, lock, expects, exclusive)
        ctx = CommandContext(State(source), caller.actor, timezone.now(), caller.acts_for)
        try:
            return ctx, execute(ctx, rule, (lambda _: None) if dry_run else partial(_save, last_entry), run_id)
        except Refusal as refusal:
            return ctx, refusal  # raised after the commit, which keeps the deadlines that were enforced

    ctx, answer = reading.under_lock(locks.transaction_to_write, work)
    if isinstance(answer, Refusal):
        try:
            raise answer
        finally:
            del answer  # or it and this frame would keep each other, and the whole state, in memory
    if not dry_run and (recorded := _recorded.get()) is not None:
        recorded += ctx.drafts
    return ctx, answer


def write_run(
    caller: Caller,
    run_id: str,
    permission: Permission,
    rule: Callable[[CommandContext, Run], T],
    lock: Callable[[], None] | None = None,
    expects: Sequence[store.Read] = (),
) -> tuple[Run, T]:
    """`write` for a command on one run. Returns the run as the command left it, and the rule's answer."""

    def authorised(ctx: CommandContext) -> T:
        run = access.run_for(ctx.state, caller, run_id, permission)
        return rule(ctx, lifecycle.note_contact(ctx, run) if permission is access.OWN_AGENT else run)

    ctx, answer = write(caller, authorised, run_id=run_id, lock=lock, expects=expects)
    return ctx.state.run(run_id), answer


@contextmanager
def recording() -> Iterator[list[Draft]]:
    """Collects the entries of the commands inside, so that a person can be told what theirs really did."""
    drafts: list[Draft] = []
    token = _recorded.set(drafts)
    try:
        yield drafts
    finally:
        _recorded.reset(token)


def note(caller: Caller, stream: str, event: Event) -> None:
    """Journal something that a person's or the portal's stream is to show, and that changes no state."""
    write(caller, lambda ctx: ctx.append(stream, event), lock=partial(locks.stream, stream))


def _lock_and_read(
    run_id: str | None, lock: Callable[[], None] | None, expects: Iterable[store.Read], exclusive: bool
) -> tuple[store.Database, statements.Later]:
    source = store.Database()
    with statements.in_one_trip():
        if run_id is None:
            locks.configuration(exclusive=exclusive)
        else:
            has_tree = locks.configuration_and_tree(run_id, exclusive=exclusive)
        if lock:
            lock()
        source.expect(expects)
        if run_id is None:
            return source, list
        source.expect([store.by_key(Run, run_id), store.ANY_PAUSE])
        last_entry = journal.last_entry.later(f"run:{run_id}")
    if not has_tree():
        source.treat_as_missing(Run, run_id)  # it may have been opened since, and must not be written to unlocked
    return source, last_entry


def _save(last_entry: statements.Later, ctx: CommandContext) -> None:
    quotas.charge(ctx)
    erased = [draft.stream for draft in ctx.drafts if draft.type in ERASURES]
    with statements.in_one_trip():
        if erased:
            store.remove_runs([stream.removeprefix("run:") for stream in erased if stream.startswith("run:")])
        known_entries = last_entry() if ctx.drafts else ()
        store.save(ctx.state.take_changes())
        if ctx.drafts:
            journal.append(ctx.drafts, known_entries)
            for stream in erased:
                journal.erase(stream)
            outbox.fill(ctx)
            statements.insert(models.Sweep, [{"source": source, "run_id": ""} for source in sorted(ctx.to_sweep)])
            wakeups.announce({draft.stream for draft in ctx.drafts})
