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


def call_ledger(tool, args):
    step = current_step()
    call = {"tool": tool, "args": args, "attempt": step.attempt, "idempotency_key": step.idempotency_key}
    with socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as line:
        line.sendall(f"{json.dumps({**call, 'pid': os.getpid()})}\n".encode())
        receipt = json.loads(line.makefile().readline())
    if receipt is None:
        raise TurnedAway
    return receipt


def define(agent, name):
    @agent.tool(
        name=name,
        key="{ref}",
        once="agent" if name == "bonus" else None,
        retry_safe=name == work.TOOL_THAT_HONOURS_KEYS,
        fails_on=TurnedAway,
        lease_seconds=work.LEASE_SECONDS,
    )
    def tool(ref, amount, account, note):
        return call_ledger(name, {"ref": ref, "amount": amount, "account": account, "note": note})

    def undo(args, result):
        return call_ledger(undo.__name__, {"args": args, "result": result})

    undo.__name__ = work.UNDO + name
    tool.undo(undo)
    return tool


SHOP_TOOLS = {name: define(shop, name) for name in work.SHOP_TOOLS}
HELPER_TOOLS = {name: define(helper, name) for name in (*work.SHOP_TOOLS, work.HELPERS_OWN_TOOL)}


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
                args = {name: action[name] for name in ("ref", "amount", "account")}
                tools[action["do"]](**args, note=None if action["do"] == "bonus" else note)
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
