"""Handing the log over to a new signing key."""

import base64
from collections.abc import Callable

from approvals import access
from approvals.access import Caller
from approvals.commands import locks
from approvals.commands.write import note
from approvals.domain import events
from approvals.domain.records import PORTAL_STREAM
from approvals.domain.refusals import Invalid
from approvals.models.store import stored_state
from audit import keys, sealing, tree
from audit.models import SentCheckpoint
from audit.verifier.notes import Checkpoint


def rotate(caller: Caller, reason: str, leaked_after: Checkpoint | int | None = None) -> events.LogKeyRotated:
    """`leaked_after` is the last checkpoint that the old keys are trusted for, or its size."""
    access.require_administrator(stored_state(), caller)
    sealed = sealing.seal().size  # any backlog, before writers are kept waiting
    if leaked_after is None:
        return hand_over(caller, keys.new, None, reason)
    size = leaked_after if isinstance(leaked_after, int) else leaked_after.size
    if size > sealed:
        raise Invalid("--leaked-after", f"The log has only {sealed} entries.")
    if isinstance(leaked_after, Checkpoint) and leaked_after.root != tree.Edge(size).root:
        raise Invalid("--leaked-after", "The log does not extend that checkpoint. Restore a backup that does.")
    return hand_over(caller, keys.after_leak, size, reason)


def hand_over(
    caller: Caller, make_key: Callable[[], keys.Signer], leaked_after: int | None, reason: str
) -> events.LogKeyRotated:
    with locks.writing(exclusive=True):
        sealed = sealing.seal().size  # which keeps every other sealer waiting until the commit
        size = sealed if leaked_after is None else leaked_after
        previous, key, root = keys.signer(), make_key(), base64.b64encode(tree.Edge(size).root).decode()
        handover = previous.hand_over(key, size, root, leaked=leaked_after is not None)
        handover.identity = keys.pin_successor(key)
        handover.save()
        rotated = events.LogKeyRotated(previous.verifier_key, key.verifier_key, handover.text, leaked_after, reason)
        note(caller, PORTAL_STREAM, rotated)
        sealing.seal(taking_over=True)
        SentCheckpoint.objects.all().delete()  # so that whoever keeps them gets one that the old key cannot have made
    return rotated
