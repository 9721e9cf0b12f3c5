"""The team and its policy, as the portal is told them. The checks read the same numbers, and never the rules."""

OWNER, ADMINISTRATOR, OUTSIDER = "support-lead", "portal-admin", "sales-lead"
FINANCE = ("finance-lead", "finance-deputy")
PEOPLE = (OWNER, ADMINISTRATOR, OUTSIDER, *FINANCE)
SHOP, HELPER = "shop-bot", "errand-bot"

# The shop's limits, which bind its helper too.
ASK_OVER, FINANCE_OVER, DENY_OVER = 100, 700, 1000
COUPONS_UP_TO = 100  # in total for one account, before a person is asked
SHOP_TOOLS = ("charge", "email", "debit", "credit", "bonus", "coupon", "refund", "wire")
HELPERS_OWN_TOOL = "delete"
# The helper's one limit of its own.
HELPER_DENY_OVER = 500

TOOL_THAT_HONOURS_KEYS = "charge"
UNDO = "undo_"  # and the tool's name
# Short, so that what a dead process held is free again within seconds.
HEARTBEAT_SECONDS, LEASE_SECONDS = 2, 4
TRANSFER = {"name": "transfer", "tools": ["debit", "credit"], "reason": "Money in flight", "max_seconds": 60}


def config(destination):
    roles = {name: ["administrator" if name == ADMINISTRATOR else "approver"] for name in PEOPLE}
    own_rule = {"name": "too large for an errand", "when": _over(HELPER_DENY_OVER), "then": "deny"}
    helper = {"name": HELPER, "owner": OWNER, "tools": ["*"], "policy": {"default": "allow", "rules": [own_rule]}}
    return {
        "people": [{"username": name, "roles": roles[name], "notify": [destination]} for name in PEOPLE],
        "agents": [shop(), helper],
    }


def shop(no_wires_up_to_account=-1):
    coupons = {"sum": "args.amount", "by": "args.account", "per": "7d", "over": COUPONS_UP_TO}
    rules = [
        {"name": "large", "when": _over(ASK_OVER), "then": "ask"},
        {"name": "very large", "when": _over(FINANCE_OVER), "then": "ask", "approvers": FINANCE, "quorum": 2},
        {"name": "too large", "when": _over(DENY_OVER), "then": "deny"},
        {"name": "many coupons", "tool": "coupon", "then": "ask", "total": coupons},
        {"name": "embargo", "tool": "wire", "when": f"args.account <= {no_wires_up_to_account}", "then": "deny"},
    ]
    policy = {"default": "allow", "rules": rules}
    return {
        "name": SHOP,
        "owner": OWNER,
        "tools": [*SHOP_TOOLS, f"{UNDO}*"],
        "delegates_to": [HELPER],
        "policy": policy,
    }


def _over(amount):
    return f"has(args.amount) && args.amount > {amount}"
