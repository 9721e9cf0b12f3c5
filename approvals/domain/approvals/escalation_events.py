"""The events of escalations and notifications. They fold with their run's."""

from typing import Literal

from approvals.domain.base import Event
from approvals.domain.records import Destination, EscalationKind

About = Literal["approval", "escalation"]


class EscalationRaised(Event, frozen=True):
    TYPE = "escalation.raised"
    id: str
    kind: EscalationKind
    subject: str
    message: str
    recipients: tuple[str, ...]


class EscalationAcknowledged(Event, frozen=True):
    TYPE = "escalation.acknowledged"
    id: str
    reason: str


class EscalationResolved(Event, frozen=True):
    TYPE = "escalation.resolved"
    id: str


class NotificationQueued(Event, frozen=True):
    """`subject` is the approval's token or the escalation's id. `stand_ins` are for recipients who are away."""

    TYPE = "notification.queued"
    about: About
    subject: str
    recipients: tuple[str, ...]
    stand_ins: tuple[str, ...]
    destinations: tuple[Destination, ...]


class NotificationSkipped(Event, frozen=True):
    """Nobody concerned has a destination, so only the portal's pages show it."""

    TYPE = "notification.skipped"
    about: About
    subject: str
    recipients: tuple[str, ...]
    stand_ins: tuple[str, ...]
