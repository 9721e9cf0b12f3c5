"""One command's view: the state, who acts, the time, and the events recorded so far."""

import hashlib
from datetime import datetime

from msgspec.structs import replace

from approvals.domain.events import Event
from approvals.domain.fold import agent_of, fold, latest_seq
from approvals.domain.records import Run, Step
from approvals.domain.state import State
from audit.format import Actor, Draft

SYSTEM = Actor("system", "portal")


class CommandContext:
    def __init__(self, state: State, actor: Actor, now: datetime, acts_for: str | None = None) -> None:
        self.state = state
        self.actor = actor
        self.now = now
        self.acts_for = acts_for
        self.drafts: list[Draft] = []
        self.to_sweep: set[str] = set()  # the streams whose pauses have changed, and have runs yet to hear of it

    def append(self, stream: str, event: Event, actor: Actor | None = None) -> None:
        seq = latest_seq(self.state, stream) + 1
        draft = Draft(stream, seq, self.now, event.TYPE, actor or self.actor, event)
        fold(self.state, draft)
        self.drafts.append(replace(draft, agent=agent_of(self.state, stream)))

    def record(self, run: Run, event: Event, actor: Actor | None = None) -> Run:
        """Append to the run's stream, and return the run as it now is."""
        self.append(run.stream, event, actor)
        return self.current(run)

    def current(self, run: Run) -> Run:
        return self.state.run(run.id)

    def step(self, run: Run, key: str) -> Step:
        return self.state.get(Step, run.id, key)

    def new_id(self, run: Run) -> str:
        """A name for what the run's next event creates. A restore uses seqs again, so the time is part of it."""
        return hashlib.sha256(f"{run.id}#{self.current(run).seq + 1}#{self.now.isoformat()}".encode()).hexdigest()[:32]
