"""Which step a tool call is.

A step is keyed by the id of the call that proposed it. Once that call is over without having run, the next call with
the same tool and arguments takes the step up. Until then an identical call is a parallel one, with a step of its own.
Only Claude says when a call is over. In the other hosts it counts as over as soon as it is held.
"""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from approvals import models
from approvals.domain.context import CommandContext
from approvals.domain.records import Attempt, Memo, Proposal, Run, Step
from approvals.domain.runs import lifecycle
from approvals.domain.state import State
from approvals.interop.hooks.payloads import excerpt
from approvals.models.store import as_records
from audit.jsontext import same

# Memos, each naming a step. The pages leave out those that start with "agentpause:".
_MEMO = "agentpause:claude:"
_TOOK_UP, _OVER = f"{_MEMO}took-up:", f"{_MEMO}over:"
PROMPT = "prompt-"
_SHELLS = ("Bash", "Monitor", "PowerShell", "run_shell_command")
_UNREPORTED = ("in_flight", "unknown", "waiting")
_BY_SUBAGENT = "\nCalled by the subagent "


class Call(Struct, frozen=True, kw_only=True):
    host: str
    id: str
    tool: str
    args: dict[str, Any]
    directory: str | None
    links: dict[str, str]
    untracked: dict[str, bool]
    subagent: str | None

    @property
    def place(self) -> str:
        """A command means something else in another directory. So does a path, unless it is whole, as Claude's are."""
        matters = self.tool in _SHELLS or self.host != "claude"
        return f"In the directory {excerpt(str(self.directory))}" if matters else ""

    @property
    def reason(self) -> str | None:
        return self.place + (_BY_SUBAGENT + self.subagent if self.subagent else "") or None

    @property
    def proposal(self) -> Proposal:
        return Proposal(
            tool=self.tool,
            args=self.args,
            reason=self.reason,
            directory=self.directory,
            links=self.links,
            untracked=self.untracked,
        )


def step_of(state: State, conversation: Iterable[Run], call_id: str) -> Step | None:
    for run in conversation:
        memo = state.find(Memo, run.id, _TOOK_UP + call_id)
        if step := state.find(Step, run.id, str(memo.value) if memo else call_id):
            return step
    return None


def new_attempt(step: Step | None, call_id: str) -> str:
    """Never one that was granted: if a call's hook fires twice, the second may be another process's replay."""
    return f"{call_id}/{len(step.attempts) + 1 if step else 1}"


def attempt_of(step: Step, call_id: str) -> Attempt | None:
    return next((attempt for attempt in reversed(step.attempts) if attempt.id.startswith(f"{call_id}/")), None)


def is_same(step: Step, call: Call) -> bool:
    first = step.proposal
    if step.tool != call.tool or (first.reason or "").partition(_BY_SUBAGENT)[0] != call.place:
        return False
    if are_alike(call.tool, first.args or {}, call.args):
        # With a link that leads elsewhere now, it is not what was approved. Earlier versions recorded no links.
        return first.directory is None or first.links == call.links
    return are_alike(call.tool, step.args or {}, call.args)


def id_by_content(conversation: Iterable[Run], tool: str, args: dict[str, Any]) -> str | None:
    """The call that has just run, for a host that gives no ids. One that is still waiting ran without leave."""
    steps = [
        step
        for run in conversation
        for step in as_records(models.Step.objects.filter(run=run.id, state__in=_UNREPORTED))
        if step.tool == tool and are_alike(tool, step.args or {}, args)
    ]
    step = min(steps, key=lambda step: (_UNREPORTED.index(step.state), -step.seq), default=None)
    if step is None:
        return None
    return step.attempts[-1].id.rpartition("/")[0] if step.attempts else step.key


def are_alike(tool: str, left: dict[str, Any], right: dict[str, Any]) -> bool:
    blank = dict.fromkeys(incidental(tool))
    return same(left | blank, right | blank)


def incidental(tool: str) -> tuple[str, ...]:
    """The model words a command's description anew each time. In any other tool the name may mean anything."""
    return ("description",) if tool in _SHELLS else ()


def latest_prompt(run: Run) -> str:
    """It matters only to a denial, and so only to a run that has been held."""
    prompts = models.Memo.objects.filter(run=run.id, key__startswith=PROMPT).order_by("-seq")
    return (prompts.values_list("key", flat=True).first() or "") if run.hold_seq else ""


def is_subagents(step: Step) -> bool:
    return _BY_SUBAGENT in (step.proposal.reason or "")


def take_up(ctx: CommandContext, run: Run, call: Call) -> Step | None:
    """The step that an earlier call left open, preferring one that has been decided."""
    left = [key for key, holder in _holders(run).items() if holder is None]
    steps = [step for step in _open(run, left) if is_same(step, call)] if left else []
    step = min(steps, key=lambda step: (step.state == "waiting", step.seq), default=None)
    if step:
        lifecycle.remember(ctx, run, _TOOK_UP + call.id, step.key)
    return step


def leave_open(ctx: CommandContext, run: Run, call_ids: set[str] | None = None) -> None:
    """These calls, or all, are over. Their steps that have not had their answer wait for the call to come again."""
    steps = _open(run)
    holders = _holders(run) if steps else {}
    for step in steps:
        holder = holders.get(step.key, step.key)
        if holder and (call_ids is None or holder in call_ids):
            lifecycle.remember(ctx, run, _OVER + holder, step.key)


def let_go(ctx: CommandContext, run: Run, call: Call) -> None:
    """The call is held. Its step waits for it to come again, under this id or another."""
    if step := step_of(ctx.state, [run], call.id):
        lifecycle.remember(ctx, run, _OVER + call.id, step.key)


def _open(run: Run, keys: list[str] | None = None) -> list[Step]:
    rows = models.Step.objects.filter(run=run.id)
    rows = rows.filter(state__in=("waiting", "ready")) | rows.filter(state="denied", key__in=run.undelivered)
    return as_records(rows if keys is None else rows.filter(key__in=keys))


def _holders(run: Run) -> dict[str, str | None]:
    """For each step that its first call has left, the call that has it now, if any."""
    memos = models.Memo.objects.filter(run=run.id, key__startswith=_MEMO).order_by("seq")
    return {str(m.value): m.key.removeprefix(_TOOK_UP) if m.key.startswith(_TOOK_UP) else None for m in memos}
