from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from django.utils.safestring import SafeString
from msgspec import UNSET

from approvals.contract import events as ev
from approvals.contract.state import Step


class About(NamedTuple):
    """What an event leaves unsaid: its stream, and the action of the step or approval that it names."""

    stream: str
    step: SafeString
    subject: Step | None = None

    @property
    def name(self) -> str:
        return self.stream.partition(":")[2]


E = TypeVar("E", bound=ev.Event)
SENTENCES: dict[str, Callable[[Any, About], SafeString]] = {}


def on(kind: type[E], sentence: Callable[[E, About], SafeString]) -> None:
    SENTENCES[kind.TYPE] = sentence


def given(event: ev.Event, **names: str) -> list[str]:
    return [words for field, words in names.items() if getattr(event, field) is not UNSET]
