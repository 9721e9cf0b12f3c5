"""Records for lists, loaded without their largest values. They are for showing, and never for deciding."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, TextField
from django.db.models.functions import Substr

from approvals import models
from approvals.domain.records import Call, Decision, Declaration, Key, Proposal, Question, Step
from audit import jsontext

LONGEST = 64 * 1024
LEFT_OUT = {"arguments": "too large to list"}


def _start_of(name: str, text: str) -> str:
    found = re.search(rf'"{name}":"((?:\\u....|\\.|[^"\\]){{0,300}})', text)
    return json.loads(f'"{found[1]}"') if found else ""


def _proposal(row: models.Step, text: str) -> Proposal:
    # With `ask`, no standing grant is shown as voting on arguments that were not read.
    if row.tool:
        return Proposal(tool=row.tool, args=LEFT_OUT, ask=True)
    return Proposal(question=Question(prompt=_start_of("prompt", text)), ask=True)


# What stands in for each column, given its row and the start of its text.
_STAND_INS: dict[type, dict[str, Callable[[Any, str], Any]]] = {
    models.Run: {
        "declared": lambda row, text: Declaration(intent=_start_of("intent", text)),
        "plan": lambda *_: [],
        "context": lambda *_: {},
        **dict.fromkeys(["next", "result", "stopped_before"], lambda *_: None),
    },
    models.Step: {
        "proposal": _proposal,
        "steered_args": lambda *_: LEFT_OUT,
        "undo": lambda row, text: Call(tool=_start_of("tool", text), args=LEFT_OUT),
        **dict.fromkeys(["result", "error"], lambda *_: "too large to list"),
    },
    models.Sleep: dict.fromkeys(["notes", "data"], lambda *_: "too large to list"),
    models.Approval: {
        "args": lambda *_: LEFT_OUT,
        "question": lambda row, text: Question(prompt=_start_of("prompt", text)),
        "decision": lambda row, text: Decision(
            decision=_start_of("decision", text),  # type: ignore[arg-type]
            reason=_start_of("reason", text),
            args=LEFT_OUT if row.tool else None,
        ),
    },
}


def abridged(rows: Any) -> list[Any]:
    """The records of a queryset of runs, steps, sleeps or approvals."""
    return [row.record for row in abridged_rows(rows)]


def abridged_rows(rows: Any) -> list[Any]:
    if rows.model not in _STAND_INS:
        return list(rows)
    stand_ins = _STAND_INS[rows.model]
    starts = {f"{name}_start": Substr(name, 1, LONGEST, output_field=TextField()) for name in stand_ins}
    loaded = list(rows.defer(*stand_ins).annotate(**starts))
    for name, stand_in in stand_ins.items():
        shape = rows.model._meta.get_field(name).shape
        for row in loaded:
            text = vars(row).pop(f"{name}_start")
            setattr(row, name, jsontext.loads(text, shape) if len(text) < LONGEST else stand_in(row, text))
    return loaded


def steps_at(places: Iterable[tuple[str, str]]) -> dict[Key, Step]:
    """By run and key, in one query."""
    keys: dict[str, set[str]] = defaultdict(set)
    for run, key in places:
        if key:
            keys[run].add(key)
    runs: dict[frozenset[str], list[str]] = defaultdict(list)  # the runs of one program mostly share their keys
    for run, its in keys.items():
        runs[frozenset(its)].append(run)
    wanted = [Q(run__in=those, key__in=its) for its, those in runs.items()]
    return {step.identity: step for step in abridged(models.Step.objects.filter(reduce(or_, wanted)))} if wanted else {}
