"""A watch is its signed id, so any web process can answer for it. Only a cancellation is stored."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.core import signing
from django.utils import timezone

from approvals.access import Caller
from approvals.domain.refusals import NotFound

LIFETIME = timedelta(days=30)


@dataclass(frozen=True)
class Watch:
    id: str
    run: str
    nonce: str
    created_at: datetime

    @property
    def is_cancelled(self) -> bool:
        return Session.objects.filter(session_key=self._marker).exists()

    def cancel(self) -> None:
        """The marker is an empty session, which signs nobody in and expires with the watch."""
        SessionStore.clear_expired()
        empty = SessionStore().encode({})
        marker = Session(session_key=self._marker, session_data=empty, expire_date=self.created_at + LIFETIME)
        Session.objects.bulk_create([marker], ignore_conflicts=True)

    @property
    def _marker(self) -> str:
        return f"watch-{self.nonce}"


def start(caller: Caller, run_id: str) -> Watch:
    terms = f"{run_id}.{secrets.token_hex(12)}.{int(timezone.now().timestamp())}"
    return find(caller, _signer(caller).sign(terms))


def find(caller: Caller, watch_id: str) -> Watch:
    try:
        run_id, nonce, created = _signer(caller).unsign(watch_id).split(".")
    except signing.BadSignature:
        raise NotFound("task") from None
    watch = Watch(watch_id, run_id, nonce, datetime.fromtimestamp(int(created), UTC))
    if watch.created_at + LIFETIME <= timezone.now():
        raise NotFound("task")
    return watch


def _signer(caller: Caller) -> signing.Signer:
    """A watch belongs to whoever began it."""
    return signing.Signer(salt=f"watch:{caller.kind}:{caller.name}", sep=".")
