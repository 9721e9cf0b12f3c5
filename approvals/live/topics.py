"""What can be waited for. Besides these, each stream's name is a topic."""

from typing import NamedTuple, TypeVar

from django.http import HttpResponse

ANY_STREAM = "streams"
ACCESS = "access"  # a person, an agent or a token changed

R = TypeVar("R", bound=HttpResponse)


class Wait(NamedTuple):
    topic: str
    seconds: float


def claimable(agent: str) -> str:
    return f"claimable:{agent}"


def provisional(response: R, topic: str, seconds: float) -> R:
    """Mark an answer as one to give only if nothing happens on the topic in time."""
    if seconds:
        response.wait = Wait(topic, seconds)  # type: ignore[attr-defined]
    return response
