"""Everything that can happen. An event's fields are its entry's `data`, and so are part of the stored format."""

from approvals.domain.approvals.escalation_events import *
from approvals.domain.approvals.events import *
from approvals.domain.approvals.grant_events import *
from approvals.domain.base import *
from approvals.domain.control.events import *
from approvals.domain.dormancy.events import *
from approvals.domain.evidence.events import *
from approvals.domain.evidence.log_events import *
from approvals.domain.runs.events import *
from approvals.domain.steps.events import *
from approvals.domain.team.account_events import *
from approvals.domain.team.events import *
