"""What the people did and when, by the harness's own clock."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Vote:
    """`args` are those that may run, and None for a no. `at` is just before it was sent."""

    person: str
    ref: str
    args: dict | None
    at: float


@dataclass
class Grant:
    """A standing grant for one account's refunds. `until` is when it expires, or its revoking was acknowledged."""

    id: str
    up_to: int
    max_uses: int
    until: float


@dataclass(frozen=True)
class Stop:
    """A pause or an abort, from its acknowledgement until just before a resume was sent. With no `run`, of all jobs."""

    kind: str
    run: str | None
    since: float
    until: float


@dataclass
class Notes:
    votes: list = field(default_factory=list)
    grants: dict = field(default_factory=dict)  # by account
    stops: list = field(default_factory=list)
    undos: dict = field(default_factory=dict)  # when each run's was first sent
    settled_as_done: set = field(default_factory=set)  # the keys of steps, for which no agent could name an undo
    counts: Counter = field(default_factory=Counter)


def act(person, path, *refusals, **body):
    """The answer, or None if the run had moved on or the status is among `refusals`."""
    response = person.request("POST", path, {"reason": "Simulated", **body})
    assert response.status_code in (200, 201, 409, *refusals), f"{path}: {response.text}"
    return response.json() if response.is_success else None
