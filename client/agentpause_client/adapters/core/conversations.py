"""A conversation is a run or, once the portal has closed that for idleness, a series of runs."""

import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentpause_client import keys
from agentpause_client.drivers import Driver
from agentpause_client.errors import Refused
from agentpause_client.execution import memos
from agentpause_client.execution.journal import OWN, Journal, is_history
from agentpause_client.execution.runtime import Runtime
from agentpause_client.execution.state import Execution, Setting, run_path
from agentpause_client.execution.waiting import LONG_POLL_SECONDS
from agentpause_client.holds import Aborted
from agentpause_client.values import Json

REMEMBERED_CONVERSATIONS = 1000
SEEN = "seen"  # this call has come before
FIRST = "first"  # the mark of the first call that had this id
TOLD = "told"  # this call was answered with a person's edits, and never runs
# The gateway leaves these for every call, and only looks them up. Kept apart, they do not slow a long conversation.
_MANY = f"{OWN}delivered:", f"{OWN}key:"


@dataclass(frozen=True)
class Note:
    """A memo of the client's own, of some kind, about a call. The first value that is stored stands."""

    run: str
    seq: int
    value: Any


@dataclass(frozen=True)
class Conversation:
    """As one call finds it. Only the `current` run takes new steps; the `closed` ones answer for old calls."""

    closed: tuple[Execution, ...]
    current: Execution
    many: dict[str, Note]

    def note(self, kind: str, call_id: str) -> Note | None:
        key = _note_key(kind, call_id)
        for run in self._runs:
            if memo := run.journal.memos.get(key):
                return Note(run.id, memo["seq"], memo["value"])
        return self.many.get(key)

    def notes(self, kind: str) -> dict[str, Any]:
        """The values, by the call's id, oldest first."""
        return {call_id: value for run in self._runs for call_id, value in _notes(run, kind).items()}

    async def write_note(self, driver: Driver, kind: str, call_id: str, value: Any = None) -> Any:
        stored = await memos.remember(self.current, driver, _note_key(kind, call_id), value)
        self.current.journal.memos[stored["key"]] = stored
        return stored["value"]

    async def send_note(self, driver: Driver, kind: str, call_id: str, value: Any = None) -> None:
        """For a note that nothing waits for. In an outage it is sent again in the background."""
        memo = {"key": _note_key(kind, call_id), "value": value}
        with suppress(Refused):
            await self.current.runtime.renewer.send(driver, f"{self.current.path}/memos", memo, retry=False)

    async def await_change(self, driver: Driver, seconds: float = LONG_POLL_SECONDS) -> None:
        """Until the current run is no longer as it was found, or one long-poll has ended."""
        run, seconds = self.current, min(seconds, LONG_POLL_SECONDS)
        await run.runtime.portal.get(driver, run.path, after=run.seq, wait=round(seconds, 3))

    async def steps(self, driver: Driver) -> list[Json]:
        """Oldest first, and without their results."""
        if self.current.seq > 1:
            await load_steps(self.current, driver)
        return [step for run in self._runs for step in run.journal.steps.values()]

    def closed_with(self, key: str) -> tuple[Execution, Json] | None:
        """The latest closed run that has an outcome for this key, or may have had its effect; and that step."""
        for run in reversed(self.closed):
            if step := step_for(run, key):
                return run, step
        return None

    def edits_since(self, call_id: str, turn: str | None) -> list[Json]:
        """What people have changed that the model cannot have known of when it made this call."""
        notes = [note for run in self._runs for note in _notes(run, TOLD).values()]
        told = [(note["turn"], edit) for note in notes for edit in note["edits"]]
        known = {_identity(edit) for _, edit in told}
        edits = [{**edit, "run": run.id} for run in self._runs for edit in run.record["edits"]]
        edits = [edit for edit in edits if _identity(edit) not in known]
        order = [run.id for run in self._runs]
        seen = self.note(SEEN, call_id)
        for told_in, edit in told:
            came_later = seen and (order.index(edit["run"]), edit["seq"]) > (order.index(seen.run), seen.seq)
            if came_later or (turn and turn == told_in):
                edits.append(edit)
        return sorted({_identity(edit): edit for edit in edits}.values(), key=lambda edit: edit["at"])

    @property
    def _runs(self) -> tuple[Execution, ...]:
        return *self.closed, self.current


@dataclass(frozen=True)
class _Known:
    """What cannot change, and so is read once: how many runs are over, and the memos of the current one so far."""

    over: int = 0
    closed: tuple[Execution, ...] = ()
    current: str | None = None
    memos: list[Json] = field(default_factory=list)
    after: int = 0  # the seq of the last of those, or of `many`
    many: dict[str, Note] = field(default_factory=dict)
    record: Json | None = None  # of the current run, if it was last seen running with no edit to tell of


class Conversations:
    """Without its erased runs, a conversation could repeat their calls. So it ends with them, unless `endless`."""

    def __init__(self, runtime: Runtime, idle_seconds: int, *, endless: bool = False) -> None:
        self._runtime = runtime
        self._idle_seconds = idle_seconds
        self._endless = endless
        self._lock = threading.Lock()
        self._known: OrderedDict[object, _Known] = OrderedDict()

    async def open(
        self, driver: Driver, name: str, intent: str, parent: str | None, project: str | None, quick: bool = False
    ) -> Conversation:
        """With `quick`, only the notes are read again. Any other change turns the next step away, and is read then."""
        known_as = self._runtime.portal.target, parent, name
        with self._lock:
            known = self._known.get(known_as, _Known())
        while True:
            key = keys.fit(f"conversation-{known.over + 1}:{name}" if known.over else f"conversation:{name}")
            body = {"key": key, "intent": intent, "parent": parent, "idle_seconds": self._idle_seconds}
            body |= {"project": project, "home": str(Path.home())} if project else {}
            recalled = known.record if quick else None
            try:
                run = Execution(Setting(self._runtime), recalled or await self._open_run(driver, body), is_task=False)
            except Refused as refusal:
                if not (self._endless and (refusal.code, refusal.run_status) == ("run_erased", "completed")):
                    raise
                known = _Known(known.over + 1, known.closed, many=known.many)
                continue
            # After the run itself, so that an edit which it no longer lists is sure to be among the notes.
            memos, after = (known.memos.copy(), known.after) if known.current == run.id else ([], 0)
            if run.seq > 1 or recalled:
                for memo in await self._runtime.portal.get_all(driver, f"{run.path}/memos", after=after):
                    after = memo["seq"]
                    if memo["key"].startswith(_MANY):
                        known.many.setdefault(memo["key"], Note(run.id, after, memo["value"]))
                    else:
                        memos.append(memo)
                run.journal = Journal(memos=memos)
                mark_edits_delivered(run)
            if run.record["status"] != "completed":
                record = run.record if run.record["status"] == "running" and not run.record["edits"] else None
                self._remember(known_as, _Known(known.over, known.closed, run.id, memos, after, known.many, record))
                return Conversation(known.closed, run, known.many)
            await load_steps(run, driver)
            known = _Known(known.over + 1, (*known.closed, run), many=known.many)

    async def _open_run(self, driver: Driver, body: Json) -> Json:
        try:
            return (await self._runtime.portal.post(driver, "/runs", body)).body
        except Refused as refusal:
            if refusal.code != "run_ended":
                raise
        status = (await self._runtime.portal.get(driver, run_path(body["parent"])))["status"]
        raise Aborted(f"The conversation's parent run {body['parent']} has ended: {status}.", run=body["parent"])

    def _remember(self, name: object, known: _Known) -> None:
        with self._lock:
            self._known[name] = known
            self._known.move_to_end(name)
            if len(self._known) > REMEMBERED_CONVERSATIONS:
                self._known.popitem(last=False)


async def load_steps(run: Execution, driver: Driver) -> None:
    """Without their results, which may be large, and which come with the verdict."""
    steps = await run.runtime.portal.get_all(driver, f"{run.path}/steps")
    run.journal.steps = {step["key"]: {**step, "result": None} for step in steps}


def steps_under(run: Execution, key: str) -> list[Json]:
    """The loaded steps for this key, and for its successors after edits."""
    names = [key, *(keys.after_edit(key, edit["seq"]) for edit in run.journal.edits)]
    return [run.journal.steps[name] for name in names if name in run.journal.steps]


def step_for(run: Execution, key: str) -> Json | None:
    """The one of `steps_under` that was ever granted or refused."""
    steps = steps_under(run, key)
    return next(filter(is_history, steps), None) or next((step for step in steps if step["attempts"]), None)


def mark_edits_delivered(run: Execution) -> None:
    """The gate confirms only these."""
    told = (edit for note in _notes(run, TOLD).values() for edit in note["edits"])
    edits = {edit["seq"]: edit for edit in told if edit["run"] == run.id}
    run.journal.edits = [edits[seq] for seq in sorted(edits)]


def _note_key(kind: str, call_id: str) -> str:
    return keys.fit(f"{OWN}{kind}:{call_id}")


def _notes(run: Execution, kind: str) -> dict[str, Any]:
    start = _note_key(kind, "")
    return {key.removeprefix(start): memo["value"] for key, memo in run.journal.memos.items() if key.startswith(start)}


def _identity(edit: Json) -> tuple[str, int]:
    return edit["run"], edit["seq"]
