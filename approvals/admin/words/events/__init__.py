"""A sentence for each type of event. Its subject, the entry's actor, is put before it."""

from approvals.admin.words.events import (
    accounts,
    approvals,
    config,
    control,
    erasure,
    escalations,
    evidence,
    grants,
    runs,
    sleeps,
    steps,
)
from approvals.admin.words.events.base import SENTENCES, About

__all__ = ["SENTENCES", "About"]
