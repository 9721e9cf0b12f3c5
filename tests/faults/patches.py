"""The faults that `make mutants` plants: each replaces one piece of text in a copy of the portal or the client."""

from collections.abc import Callable
from typing import NamedTuple

from tests.faults.checks.control import granted_while_stopped, wrongly_undone
from tests.faults.checks.effects import beyond_a_grant, over_a_total, repeated, unapproved
from tests.support.portal import ROOT

_SETBACKS, _GATEWAYS = "tests.faults.setbacks", "tests.faults.gateways"


class Patch(NamedTuple):
    name: str
    caught_by: Callable | None  # None if its trial is a test file
    module: str
    old: str
    new: str
    package: str = "approvals/domain"
    trial: str = "tests.faults"

    @property
    def file(self):
        return f"{self.package}/{self.module}.py"

    def applied(self):
        text = (ROOT / self.file).read_text()
        assert text.count(self.old) == 1, f"{self.file} has changed, and the patch must follow: {self.name}"
        return text.replace(self.old, self.new)


PATCHES = [
    Patch(
        "a step in doubt is granted again though it is not retry_safe",
        repeated,
        "steps/records",
        "self.proposal.retry_safe and in_doubt",
        "in_doubt",
    ),
    Patch(
        "each attempt has an idempotency key of its own",
        repeated,
        "steps/records",
        '{self.run}\\n{self.key}"',
        '{self.run}\\n{self.key}{len(self.attempts)}"',
    ),
    Patch("once keys are ignored", repeated, "steps/asking", "once.holder(ctx, run, key, request.proposal)", "None"),
    Patch("totals are ignored", over_a_total, "policy/judging", "if reached <= total.over:", "if True:"),
    Patch(
        "a total leaves out subagents",
        over_a_total,
        "policy/tallies",
        "in state.agents_above(run) if",
        "in state.agents_above(run)[:1] if",
    ),
    Patch("quorums are ignored", unapproved, "approvals/authority", ">= rule.quorum for", ">= 1 for"),
    Patch(
        "a standing grant's condition is ignored",
        beyond_a_grant,
        "approvals/grants",
        'judging.allows_each_part(own, Rule(name="", when=terms.when, then="allow"), call)',
        "True",
    ),
    Patch("a standing grant's count is ignored", beyond_a_grant, "approvals/grants", "grant.uses + 1)", "0)"),
    Patch(
        "a standing grant outlives its expiry",
        beyond_a_grant,
        "approvals/records",
        "else self.terms.expires_at",
        "else self.terms.expires_at.replace(year=2400)",
    ),
    Patch(
        "a standing grant outlives its revoking",
        beyond_a_grant,
        "approvals/grants",
        "if grant.revoked_at is None:\n",
        "if False:\n",
    ),
    Patch(
        "a parent agent's policy is ignored",
        unapproved,
        "approvals/authority",
        "in state.agents_above(run):\n",
        "in state.agents_above(run)[:1]:\n",
    ),
    Patch(
        "a parent agent's permissions are ignored",
        unapproved,
        "approvals/authority",
        "in state.lineage(run):\n",
        "in state.lineage(run)[:1]:\n",
    ),
    Patch(
        "an approval outlives the policy",
        unapproved,
        "steps/gate",
        "if assessment.denial or step.stage",
        "if (assessment.denial and not step.clearance) or step.stage",
    ),
    Patch(
        "a steered step runs with its first arguments",
        unapproved,
        "steps/records",
        "if self.steered_args is None else",
        "if True else",
    ),
    Patch(
        "a pause is ignored",
        granted_while_stopped,
        "steps/asking",
        "if pauses.stops_here(",
        "if False and pauses.stops_here(",
    ),
    Patch(
        "a run's pause misses its subagents",
        granted_while_stopped,
        "control/inheritance",
        "in lineage[1:] for",
        "in () for",
    ),
    Patch(
        "a pause waits for a pause point",
        granted_while_stopped,
        "control/pauses",
        "grace_seconds: int = 0",
        "grace_seconds: int = 30",
    ),
    Patch(
        "an agent's pause misses its subagents",
        granted_while_stopped,
        "control/inheritance",
        "for above in lineage)",
        "for above in lineage[:1])",
    ),
    Patch("a pause of everything is ignored", granted_while_stopped, "control/inheritance", "{PORTAL_STREAM, *", "{*"),
    Patch(
        "an undo passes the agent's pause",
        granted_while_stopped,
        "control/inheritance",
        "if holder.stream in sources for",
        "if holder.stream in sources and not run.ending for",
    ),
    Patch(
        "an undo leaves out the subagents", wrongly_undone, "control/undo", "(top, *state.descendants(top))", "[top]"
    ),
    Patch(
        "an abort misses the subagents",
        granted_while_stopped,
        "runs/lifecycle",
        "for member in [ctx.current(run), *below]:",
        "for member in [ctx.current(run)]:",
    ),
    Patch("an undo goes oldest first", wrongly_undone, "control/undo", "reverse=True", "reverse=False"),
    Patch(
        "a restore leaves no gap",
        repeated,
        "approvals/authority",
        "return gap_to is not None",
        "return False",
        trial=_SETBACKS,
    ),
    Patch(
        "a home that was copied back goes unnoticed",
        repeated,
        "runs",
        "for mark in seen:",
        "for mark in ():",
        package="approvals/api",
        trial=_SETBACKS,
    ),
    Patch(
        "a deploy makes a call a new one",
        repeated,
        "steps/deploys",
        "elif keys.is_derived(proposal.key):",
        "elif False:",
        package="client/agentpause_client",
        trial=_SETBACKS,
    ),
    Patch(
        "the gateway sends what was asked, and not what was granted",
        unapproved,
        "gateway/api/upstream",
        "self.asked, args)",
        "self.asked, self.asked.args)",
        package="client/agentpause_client",
        trial=_GATEWAYS,
    ),
    Patch(
        "the gateway takes an answer as delivered to a caller that has gone",
        repeated,
        "gateway/api/service",
        " and not await request.is_disconnected():",
        ":",
        package="client/agentpause_client",
        trial=_GATEWAYS,
    ),
]
