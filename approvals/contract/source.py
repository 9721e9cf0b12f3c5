"""Where a world's records come from when they are first needed."""

from collections.abc import Iterable
from datetime import datetime

from approvals.contract.state import (
    Agent,
    Approval,
    Erasure,
    Escalation,
    Extension,
    Grant,
    Key,
    LegalHold,
    Person,
    Run,
    Sleep,
    SpentKey,
    Step,
    Tally,
    Token,
)
from approvals.contract.state.record import R


class Source:
    """This one is empty: the state before any event. A query may give more than it asks for, and the world sifts."""

    def load(self, kind: type[R], key: Key) -> R | None:
        return None

    def runs_keyed(self, agent: str, parent: str | None, key: str) -> Iterable[Run]:
        return ()

    def active_runs(self) -> Iterable[Run]:
        return ()

    def active_descendants(self, run: Run, limit: int | None = None) -> Iterable[Run]:
        return ()

    def active_runs_under(self, agent: str) -> Iterable[Run]:
        return ()

    def unstopped_descendants(self, run: Run, limit: int) -> Iterable[Run]:
        return ()

    def once_steps(self, key: str) -> Iterable[Step]:
        return ()

    def agents_in_tree(self, root: str) -> Iterable[str]:
        return ()

    def refused_approvals(self, run: Run) -> Iterable[Approval]:
        return ()

    def erasures(self, granted_since: datetime) -> Iterable[Erasure]:
        return ()

    def done_steps(self, run: Run) -> Iterable[Step]:
        """Its own and those of the runs under it."""
        return ()

    def undone_steps(self, run: Run) -> Iterable[Step]:
        """At least one of its own or of the runs under it, if there is any."""
        return ()

    def unpaused_descendants(self, run: Run, limit: int) -> Iterable[Run]:
        return ()

    def runs_with_undos(self, root: str) -> Iterable[Run]:
        return ()

    def runs_taken_over_by(self, username: str) -> Iterable[Run]:
        return ()

    def any_agent_is_paused(self) -> bool:
        """By itself, or with all the others."""
        return True

    def paused_agents(self) -> Iterable[Agent]:
        return ()

    def cleared_steps(self, agent: str) -> Iterable[Step]:
        return ()

    def sleeps_charged(self, run: Run, since: datetime | None, shared: bool) -> Iterable[Sleep]:
        return ()

    def extensions(self, run: Run, since: datetime | None, shared: bool) -> Iterable[Extension]:
        return ()

    def open_escalations_to(self, username: str) -> Iterable[Escalation]:
        return ()

    def administrators(self) -> Iterable[Person]:
        return ()

    def agents(self) -> Iterable[Agent]:
        return ()

    def agents_owned_by(self, username: str) -> Iterable[Agent]:
        return ()

    def members(self, group: str) -> Iterable[Person]:
        return ()

    def tokens_of(self, username: str) -> Iterable[Token]:
        return ()

    def working_tokens(self, agent: str, now: datetime) -> Iterable[Token]:
        """At least one, if the agent has any."""
        return ()

    def unused_steps(self) -> Iterable[Step]:
        return ()

    def usable_grants(self, now: datetime, agent: str) -> Iterable[Grant]:
        return ()

    def grants_made_since(self, agent: str, since: datetime) -> Iterable[Grant]:
        return ()

    def approvals_of(self, run: Run) -> Iterable[Approval]:
        return ()

    def grants_by(self, username: str) -> Iterable[Grant]:
        return ()

    def window_ends(self, bucket: str, now: datetime) -> Iterable[Tally]:
        """At least the bucket's last tally, and the first that is still in its window."""
        return ()

    def superseded_tallies(self, bucket: str, now: datetime) -> Iterable[Tally]:
        return ()

    def namesakes(self, username: str) -> Iterable[Person]:
        return ()

    def granted_under(self, agent: str, since: datetime) -> Iterable[Step]:
        return ()

    def spent_keys(self, digest: str) -> Iterable[SpentKey]:
        return ()

    def legal_holds(self) -> Iterable[LegalHold]:
        return ()

    def descendants(self, run: Run) -> Iterable[Run]:
        return ()

    def remains(self, run: Run, now: datetime) -> tuple[list[Step], list[Tally], dict[str, datetime]]:
        """The run's `once` steps, its tallies that are still in their windows, and each tool's latest grant."""
        return [], [], {}
