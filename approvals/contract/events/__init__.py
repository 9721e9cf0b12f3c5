"""Everything that can happen. An event's fields are its entry's `data`, and so are part of the stored format."""

from approvals.contract.events.accounts import *
from approvals.contract.events.approvals import *
from approvals.contract.events.base import *
from approvals.contract.events.config import *
from approvals.contract.events.control import *
from approvals.contract.events.erasure import *
from approvals.contract.events.escalations import *
from approvals.contract.events.evidence import *
from approvals.contract.events.grants import *
from approvals.contract.events.runs import *
from approvals.contract.events.sleeps import *
from approvals.contract.events.steps import *
