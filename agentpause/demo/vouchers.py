"""voucher-bot: it asks for a dozen like calls at once, which a person decides together."""

from agentpause.demo.ledger import Ledger
from agentpause.demo.rest import Held, Json, Run


def outage(number: int) -> Json:
    return {"key": f"INC-{number}", "intent": f"Make up for the outage INC-{number}", "task": "make_up"}


def make_up(run: Run) -> str:
    key, held = run.state["key"], None
    for number in range(12):
        args = {"customer": f"C-{4100 + 7 * number}", "amount": 5 + 5 * (number % 3), "currency": "USD", "for": key}
        try:
            run.act(str(number), "send_voucher", args)
        except Held as waiting:
            held = held or waiting
    if held:
        raise held
    return f"The ledger shows {sent(run.agent.ledger, key)}."


def sent(ledger: Ledger, key: str) -> str:
    return f"{len(ledger.find('send_voucher', **{'for': key}))} vouchers"
