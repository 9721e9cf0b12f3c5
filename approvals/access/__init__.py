"""Who may see and do what. The API, the admin and the sockets all ask here.

What a caller may not see is `NotFound`; what they see but may not do is `Forbidden`.
"""

from approvals.access.agents import (
    agent_for,
    agent_to_grant,
    grant_for,
    token_for,
    why_not_for_agent,
    why_not_issue,
    why_not_revoke_grant,
    why_not_revoke_token,
)
from approvals.access.callers import (
    Caller,
    is_administrator,
    reads_all,
    refuse,
    require_administrator,
    require_agent,
    require_reader,
    require_self_or_administrator,
)
from approvals.access.querysets import (
    addressed_escalations,
    candidate_runs,
    decidable_approvals,
    unsettled_steps,
    visible_agents,
    visible_approvals,
    visible_escalations,
    visible_grants,
    visible_runs,
    visible_tokens,
)
from approvals.access.runs import (
    Act,
    approval_for,
    can_see,
    escalation_for,
    require_parent,
    run_for,
    why_not,
    why_not_decide,
)

__all__ = [
    "Act",
    "Caller",
    "addressed_escalations",
    "agent_for",
    "agent_to_grant",
    "approval_for",
    "can_see",
    "candidate_runs",
    "decidable_approvals",
    "escalation_for",
    "grant_for",
    "is_administrator",
    "reads_all",
    "refuse",
    "require_administrator",
    "require_agent",
    "require_parent",
    "require_reader",
    "require_self_or_administrator",
    "run_for",
    "token_for",
    "unsettled_steps",
    "visible_agents",
    "visible_approvals",
    "visible_escalations",
    "visible_grants",
    "visible_runs",
    "visible_tokens",
    "why_not",
    "why_not_decide",
    "why_not_for_agent",
    "why_not_issue",
    "why_not_revoke_grant",
    "why_not_revoke_token",
]
