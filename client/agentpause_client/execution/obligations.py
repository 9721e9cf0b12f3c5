"""What a run has promised, so that someone sees to it while the run cannot."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from agentpause_client.errors import UsageError
from agentpause_client.values import Json


@dataclass(frozen=True)
class Obligation:
    """`delegate` is the username of who is told when the run sleeps, pauses or is cut short. Default: its owner."""

    what: str
    due: datetime | None = None
    delegate: str | None = None

    def __post_init__(self) -> None:
        if self.due is not None and not (isinstance(self.due, datetime) and self.due.tzinfo):
            raise UsageError("due= takes a datetime with a time zone, such as datetime.now(UTC) + timedelta(days=1).")


def as_json(promised: Iterable[Obligation] | None) -> list[Json] | None:
    if promised is None:
        return None
    promised = list(promised)
    if not all(isinstance(obligation, Obligation) for obligation in promised):
        raise UsageError('obligations= takes a list such as [Obligation("Reply to the customer")].')
    return [{**vars(obligation), "due": obligation.due and obligation.due.isoformat()} for obligation in promised]


def from_json(stored: Iterable[Json]) -> list[Obligation]:
    return [
        Obligation(each["what"], each["due"] and datetime.fromisoformat(each["due"]), each["delegate"])
        for each in stored
    ]
