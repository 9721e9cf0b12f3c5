"""Did the agents stop and undo when people said so?"""

from collections import defaultdict

from tests.faults import work


def granted_while_stopped(evidence):
    stops = defaultdict(list)
    for stop in evidence.notes.stops:
        stops[stop.run].append(stop)
    for go in evidence.grants.values():
        root, tool = evidence.root_of(go.subject), go.request["tool"]
        if tool not in work.TRANSFER["tools"][1:]:
            for stop in (*stops[root], *stops[None]):
                during = stop.since < go.sent_at and go.answered_at < stop.until
                if during and not (tool.startswith(work.UNDO) and _undo_passes(evidence, root, stop)):
                    yield f"{go.request['key']} got go while run {go.subject} was stopped ({stop.kind})"


def _undo_passes(evidence, root, stop):
    return stop.kind == "abort" or (stop.kind == "run" and evidence.notes.undos.get(root, 0) < stop.until)


def wrongly_undone(evidence):
    """An undo reverses all that the job did, newest first, but for what has no undo or the ledger would not reverse."""
    done, undone = defaultdict(list), defaultdict(list)
    for call in (call for call in evidence.calls if call.had_effect):
        run = evidence.planned[call.ref]["run"]
        (undone if call.is_undo else done)[run].append(call.ref)
        if call.is_undo and evidence.notes.undos.get(run, call.at) >= call.at:
            yield f"{call.ref} was undone though nobody had asked"
    excused = evidence.turned_away | evidence.notes.settled_as_done
    for run in evidence.notes.undos:
        expected = [ref for ref in reversed(done[run]) if ref in undone[run] or ref not in excused]
        if undone[run] != expected:
            yield f"run {run} should have undone {expected}, and undid {undone[run]}"
