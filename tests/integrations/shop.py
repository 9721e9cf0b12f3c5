"""What the adapter contract and the agents under it share. It imports no framework.

An adapter's tests supply `converse(job: Job) -> Turn`, a function of a module that can be imported in another
process. It builds an agent whose one tool, `refund(order, amount)`, calls `job.refund`, and takes one turn:

- With `job.calls`, the user says REQUEST, the model makes those calls in one reply, and then it says that it is done.
  With `job.saved` too, that continues the saved conversation.
- With only `job.saved`, it resumes. The same `saved` may be resumed any number of times.
- With `job.again` too, the model makes those calls once it has heard of the others.

It lets `Aborted` out.
"""

import importlib
import json
import sys
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from agentpause_client import Agent

REQUEST = "My order arrived broken"


@dataclass
class Job:
    url: str
    token: str
    ledger: str
    conversation: str
    calls: dict[str, dict] = field(default_factory=dict)  # arguments by call id
    again: dict[str, dict] = field(default_factory=dict)
    saved: Any = None
    adapter: dict = field(default_factory=dict)
    tool: dict = field(default_factory=dict)

    def options(self):
        """For the adapter."""
        tools = {"refund": {"fails_on": ConnectionRefusedError, **self.tool}}
        return {"client": Agent(self.url, self.token, patience=0), "tools": tools, **self.adapter}

    def refund(self, order, amount):
        """The ledger honours no idempotency key, so every repeat shows."""
        if order == "REFUSED":
            raise ConnectionRefusedError("The bank is closed")
        if order == "SLOW":
            time.sleep(3)
        with Path(self.ledger).open("a") as ledger:
            print(json.dumps([order, amount]), file=ledger)
        if order == "TIMEOUT":
            raise TimeoutError("The bank did not answer")
        return f"Paid ${amount} for {order}"


@dataclass
class Turn:
    saved: Any  # JSON
    paused: bool
    heard: dict[str, str]  # all that the model was told of each call, by its id; may be empty while paused


if __name__ == "__main__":
    converse = importlib.import_module(sys.argv[1]).converse
    turns = [asdict(converse(Job(**job))) for job in json.load(sys.stdin)]
    Path(sys.argv[2]).write_text(json.dumps(turns))
