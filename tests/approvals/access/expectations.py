"""Who there is, and the ways of saying what each of them may do at a route.

In `at`, `query` and `body`, `$name` stands for that thing in the scene.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass, field

# The run's agent, its read and signal tokens, and an agent that has nothing to do with it.
AGENTS = {"agent", "reader", "signaller", "stranger"}
CONTROLLERS = {"owner", "backup"}
READERS = {"auditor", "admin"}
ADMIN = {"admin"}
# A rule's approver, the sleep's safety contact, and an obligation's delegate.
GUESTS = {"named", "contact", "delegate"}
PEOPLE = {*CONTROLLERS, *READERS, *GUESTS, "outsider"}
ONE_OF_EACH_ROLE = {"owner", "outsider", *READERS}
EVERYONE = PEOPLE | AGENTS
# No credential; a deactivated administrator's; an administrator's token at a page, or session at the API;
# and the agent's token for calling its MCP gateway.
NOBODY = {"nobody", "departed", "wrong door", "gateway caller"}

SEES_RUN = {"agent", "reader", *CONTROLLERS, *READERS, *GUESTS}
SEES_AGENT = SEES_RUN - GUESTS
SEES_GRANT = CONTROLLERS | READERS


@dataclass(frozen=True, kw_only=True)
class Route:
    at: dict = field(default_factory=dict)  # the path's arguments, where they are not the scene's of the same name
    query: str = ""
    body: dict = field(default_factory=dict)
    given: Callable | None = None  # changes the scene first, and may return more things to name


@dataclass(frozen=True)
class Api(Route):
    """Those in `get` and `post` may. Others get 403 if they are in `sees`, and 404 if not. None is 405 for all."""

    sees: Set
    get: Set | None = None
    post: Set | None = None
    nobody: Set = frozenset(NOBODY)  # those who get 401


@dataclass(frozen=True)
class Page(Route):
    """As `Api`. Those who `send` its form, with `body` typed in, must thereby change something.

    If nobody does, a POST changes nothing, and is for those who `ask`, or else for all who open the page.
    `reviewed` is for a form that is sent twice.
    """

    sees: Set
    opens: Set
    sends: Set = frozenset()
    asks: Set = frozenset()
    reviewed: bool = False


@dataclass(frozen=True)
class Open(Route):
    """It answers people and nobody alike with one of these statuses, and tells nothing."""

    get: Set
    post: Set
    path: str | None = None  # for a pattern that is a regular expression
    journals: Set = frozenset()  # those whose POST is recorded


@dataclass(frozen=True)
class Stock(Route):
    """A view of Django's admin, which has no model here to show. Nobody is sent to sign in."""

    get: int
    post: int
    path: str | None = None


@dataclass(frozen=True)
class Tool(Route):
    """MCP refuses inside a 200, so what counts is who learns of the run."""

    learns: Set
    path: str


@dataclass(frozen=True)
class Socket:
    path: str
    opens: Set
