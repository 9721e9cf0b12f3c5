"""An agent's policy: its rules, their conditions and totals, and trying a draft of it."""

from approvals.domain.policy.rules import (
    DEFAULT_RULE,
    GROUP_PREFIX,
    Effect,
    Match,
    Policy,
    Reckon,
    Rule,
    Total,
    digest,
    is_group,
    matches,
    shares,
)
from approvals.domain.policy.tool_patterns import is_glob, names_tool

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
