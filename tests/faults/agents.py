"""One replica of the two agents: `python -m tests.faults.agents URL LEDGER_PORT`."""

import json
import logging
import os
import socket
import sys
import threading
import uuid

from agentpause_client import Agent, Denied, StepFailed, current_step
from tests.faults import work

shop = Agent(sys.argv[1], os.environ["SHOP_TOKEN"])
helper = Agent(sys.argv[1], os.environ["HELPER_TOKEN"])


class TurnedAway(Exception):
    pass


def define(agent, name, *, sends_key=False, **options):
    def call_ledger(ref, amount, note):
        step = current_step()
        call = {
            "pid": os.getpid(),
            "tool": name,
            "args": {"ref": ref, "amount": amount, "note": note},
            "attempt": step.attempt,
            "idempotency_key": step.idempotency_key if sends_key else None,
        }
        with socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as line:
            line.sendall(f"{json.dumps(call)}\n".encode())
            receipt = json.loads(line.makefile().readline())
        if receipt is None:
            raise TurnedAway
        return receipt

    options |= {"key": "{ref}", "retry_safe": sends_key, "fails_on": TurnedAway, "lease_seconds": work.LEASE_SECONDS}
    return agent.tool(name=name, **options)(call_ledger)


def tools_of(agent):
    plain = {name: define(agent, name) for name in ("email", "debit", "credit")}
    keyed, once = define(agent, "charge", sends_key=True), define(agent, "bonus", once="agent")
    return {**plain, "charge": keyed, "bonus": once}


SHOP_TOOLS, HELPER_TOOLS = tools_of(shop), tools_of(helper)


def carry_out(run, actions, tools):
    """Returns what the agent believes became of each effect."""
    # It goes into the arguments, so a replay that had lost the memo would contradict the journal.
    note = run.memo("note", lambda: uuid.uuid4().hex)
    beliefs = {}
    for action in actions:
        if action["do"] == "delegate":
            beliefs |= errand(action["actions"])
        elif action["do"] == "sleep":
            terms = {"reason": "Nothing to do yet", "resume_condition": "A second has passed", "max_seconds": 1}
            run.sleep("nap", type="predictive", safety_contact=work.OWNER, **terms)
        else:
            try:
                tools[action["do"]](action["ref"], action["amount"], None if action["do"] == "bonus" else note)
                beliefs[action["ref"]] = "done"
            except (Denied, StepFailed) as refusal:
                beliefs[action["ref"]] = type(refusal).__name__
    return beliefs


@shop.task
def job(run, actions):
    return carry_out(run, actions, SHOP_TOOLS)


@helper.task(key="errand", intent="Run an errand", heartbeat_seconds=work.HEARTBEAT_SECONDS)
def errand(run, actions):
    return carry_out(run, actions, HELPER_TOOLS)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    threading.Thread(target=helper.work, kwargs={"concurrency": 1}, daemon=True).start()
    shop.work(concurrency=2)
