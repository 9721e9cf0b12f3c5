"""An agent's policy: its rules, their conditions and totals, and trying a draft of it."""

from approvals.contract.policy.rules import (
    DEFAULT_RULE,
    GROUP_PREFIX,
    Effect,
    Match,
    Policy,
    Reckon,
    Rule,
    Total,
    digest,
    is_glob,
    is_group,
    matches,
    names_tool,
    shares,
)

__all__ = [
    "DEFAULT_RULE",
    "GROUP_PREFIX",
    "Effect",
    "Match",
    "Policy",
    "Reckon",
    "Rule",
    "Total",
    "digest",
    "is_glob",
    "is_group",
    "matches",
    "names_tool",
    "shares",
]
