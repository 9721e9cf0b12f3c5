"""An agent's policy: its rules, their conditions and totals, and trying a draft of it."""

from approvals.domain.policy.judging import matches, shares
from approvals.domain.policy.measures import Total
from approvals.domain.policy.rules import (
    DEFAULT_RULE,
    GROUP_PREFIX,
    UNKNOWABLE,
    Effect,
    Match,
    Policy,
    Reckon,
    Rule,
    digest,
    is_group,
    strictest,
)
from approvals.domain.policy.situations import Situation
from approvals.domain.policy.tool_patterns import is_glob, names_tool

__all__ = [
    "DEFAULT_RULE",
    "GROUP_PREFIX",
    "UNKNOWABLE",
    "Effect",
    "Match",
    "Policy",
    "Reckon",
    "Rule",
    "Situation",
    "Total",
    "digest",
    "is_glob",
    "is_group",
    "matches",
    "names_tool",
    "shares",
    "strictest",
]
