"""The first steps. They ask for no reason: that they are the first steps is the reason."""

from datetime import timedelta
from typing import Any

from approvals.access import Caller
from approvals.actions import agents
from approvals.admin.forms.base import ActionForm
from approvals.admin.forms.parsed import Parsed
from approvals.admin.forms.tokens import Minting
from approvals.configfile import names
from approvals.contract.state import AgentSettings

TOOL = "refund"
_REASON = "Following the first steps"


class NameAgent(ActionForm):
    name = Parsed(names.agent, required=True, label="The agent's name", help_text="Such as refund-bot, with no spaces.")

    def __init__(self, data: Any, caller: Caller) -> None:
        super().__init__(data)
        self.caller = caller

    def act(self) -> None:
        agents.add(
            self.caller, self.cleaned_data["name"], AgentSettings(owner=self.caller.name, tools=(TOOL,)), _REASON
        )


class MakeTrialToken(Minting):
    """It is pasted into a terminal, whose history keeps it, so it lasts for a day."""

    def __init__(self, data: Any, caller: Caller, agent: str) -> None:
        super().__init__(data)
        self.caller, self.agent = caller, agent

    def act(self) -> None:
        self.mint(agent=self.agent, lifetime=timedelta(days=1), reason=_REASON)
