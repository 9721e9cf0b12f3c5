"""Having checkpoints stamped by an RFC 3161 authority. That is not journalled, or each would call for the next."""

import base64
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import httpx2
import rfc3161_client
from django.conf import settings
from django.utils import timezone

from audit import tree
from audit.models import Checkpoint, Stamp, Stamping

EVERY = timedelta(hours=1)
RETRY = timedelta(minutes=1)
PATIENCE_SECONDS = 20
_LONGEST_ANSWER = 2**16


class _NoStamp(Exception):
    """The message is for the overview, so it never holds the URL or the authority's own words."""


def take_if_due() -> bool:
    """Claim the try that is due, so that no other worker makes it too. There is one each hour in which the log grew."""
    if not settings.AGENTPAUSE_TIMESTAMP_URL:
        return False
    now, last = timezone.now(), Stamping.objects.get_or_create(id=1)[0]
    if last.tried_at and abs(now - last.tried_at) < (RETRY if last.problem else EVERY):
        return False
    checkpoint, stamp = Checkpoint.latest(), latest()
    if checkpoint is None or (checkpoint.size <= (stamp.size if stamp else 0) and not last.problem):
        return False
    return bool(Stamping.objects.filter(tried_at=last.tried_at).update(tried_at=now))


def run() -> None:
    checkpoint = Checkpoint.latest()
    assert checkpoint
    try:
        stamp = _stamp(checkpoint)
    except _NoStamp as failure:
        record(str(failure))
    else:
        Stamp.objects.bulk_create([stamp], ignore_conflicts=True)
        record("")


def record(problem: str) -> None:
    Stamping.objects.update_or_create(id=1, defaults={"problem": problem})


def problem() -> str:
    last = Stamping.objects.first() if settings.AGENTPAUSE_TIMESTAMP_URL else None
    return last.problem if last else ""


def latest() -> Stamp | None:
    return Stamp.objects.defer("answer").order_by("-size").first()


def first_over(index: int, size: int) -> Stamp | None:
    """The earliest that covers the entry, in a log of this size."""
    return Stamp.objects.filter(size__gt=index, size__lte=size).order_by("size").first()


def proofs(size: int, first: int = 0) -> Iterator[dict[str, Any]]:
    """Each stamp that covers the entry `first`, with the proof that the log of this size extends its checkpoint."""
    while stamp := first_over(first, size):
        first, proof = stamp.size, tree.consistency_proof(stamp.size, size)
        answer, *hashes = (base64.b64encode(part).decode() for part in (bytes(stamp.answer), *proof))
        note = Checkpoint.objects.filter(size=stamp.size).values_list("text", flat=True).first()
        yield {"stamp": answer, "checkpoint": note, "proof": hashes}


def _stamp(checkpoint: Checkpoint) -> Stamp:
    """Whether the authority is to be trusted is the auditor's to judge, with its root certificate."""
    request = rfc3161_client.TimestampRequestBuilder(
        checkpoint.text.encode(), rfc3161_client.HashAlgorithm.SHA256
    ).build()
    content = _ask(request.as_bytes())
    try:
        answer = rfc3161_client.decode_timestamp_response(content)
        if answer.status != rfc3161_client.PKIStatus.GRANTED:
            raise _NoStamp("It refused the request.")
        said, certificates = answer.tst_info, answer.signed_data.certificates
    except ValueError:
        raise _NoStamp("Its answer is not a time stamp.") from None
    if (said.nonce, said.message_imprint.message) != (request.nonce, request.message_imprint.message):
        raise _NoStamp("Its answer is for another request.")
    if not certificates:
        raise _NoStamp("Its answer lacks its certificate.")
    return Stamp(size=checkpoint.size, answer=content, stamped_at=said.gen_time)


def _ask(request: bytes) -> bytes:
    url, headers, content = settings.AGENTPAUSE_TIMESTAMP_URL, {"Content-Type": "application/timestamp-query"}, b""
    try:
        with httpx2.stream("POST", url, content=request, headers=headers, timeout=PATIENCE_SECONDS) as answer:
            if answer.status_code != 200:
                raise _NoStamp(f"It answered {answer.status_code}.")
            for piece in answer.iter_bytes():
                if len(content := content + piece) > _LONGEST_ANSWER:
                    raise _NoStamp("Its answer is too long to be a time stamp.")
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise _NoStamp("It could not be reached, or did not answer.") from None
    return content
