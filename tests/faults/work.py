"""The policy, and the jobs that a seed stands for."""

from random import Random

OWNER = "support-lead"
SHOP, HELPER = "shop-bot", "errand-bot"
ASK_OVER, DENY_OVER = 100, 1000
# Short, so that what a dead process held is free again within seconds.
HEARTBEAT_SECONDS, LEASE_SECONDS = 2, 4
TRANSFER = {"name": "transfer", "tools": ["debit", "credit"], "reason": "Money in flight", "max_seconds": 60}


def config(destination):
    rules = [
        {"name": "large", "tool": "*", "when": f"args.amount > {ASK_OVER}", "then": "ask"},
        {"name": "too large", "tool": "*", "when": f"args.amount > {DENY_OVER}", "then": "deny"},
    ]
    usual = {"owner": OWNER, "tools": ["*"], "policy": {"default": "allow", "rules": rules}}
    return {
        "people": [{"username": OWNER, "roles": ["approver"], "notify": [destination]}],
        "agents": [{"name": SHOP, "delegates_to": [HELPER], **usual}, {"name": HELPER, **usual}],
    }


def job(seed, number):
    """Each action's `ref` names what is to happen at most once in the world, whichever run asks for it."""
    random = Random(f"{seed} job {number}")

    def effect(ref, tool=None):
        return {"do": tool or random.choice(["charge", "email"]), "ref": ref, "amount": _amount(seed, ref)}

    parts = [[effect(f"{number}.{index}")] for index in range(6)]
    parts.append([effect(f"bonus.{number // 3}", "bonus")])  # three runs at a time race for it
    if random.random() < 0.4:
        parts.append([{"do": tool, "ref": f"{number}.{tool}", "amount": 50} for tool in TRANSFER["tools"]])
    if random.random() < 0.3:
        parts.append([{"do": "delegate", "actions": [effect(f"{number}.errand.{index}") for index in range(3)]}])
    if random.random() < 0.2:
        parts.append([{"do": "sleep"}])
    random.shuffle(parts)
    return [action for part in parts for action in part]


def effects_of(actions):
    for action in actions:
        yield from effects_of(action["actions"]) if "actions" in action else [action] * ("ref" in action)


def _amount(seed, ref):
    random = Random(f"{seed} amount {ref}")
    low, high = random.choices([(1, ASK_OVER), (ASK_OVER + 1, DENY_OVER), (DENY_OVER + 1, 9000)], [88, 9, 3])[0]
    return random.randint(low, high)
