"""What a portal does on finding itself restored from a backup."""

from approvals import access, models
from approvals.access import Caller
from approvals.actions.erasure import new_hold_id
from approvals.actions.write import write
from approvals.contract import events, restores
from approvals.contract.turn import Turn


def note_restore(caller: Caller, restored: events.PortalRestored) -> restores.Precautions:
    def rule(turn: Turn) -> restores.Precautions:
        access.require_administrator(turn.world, caller)
        authors = models.Grant.objects.order_by("author").values_list("author", flat=True).distinct()
        return restores.begin_again(turn, restored, hold_id=new_hold_id(), grant_authors=authors)

    return write(caller, rule, exclusive=True)[1]
