"""A configured agent and the people around it. Names are unique, so that tests can share one portal."""

import json
from datetime import UTC, datetime, timedelta
from functools import cached_property

from tests.support.api import Caller, fresh

PASSWORD = "correct-horse-battery"
LARGE_REFUND = {"name": "large refund", "tool": "refund", "when": "args.amount > 100", "then": "ask"}
SPLIT_REFUND = {
    "name": "split refund",
    "tool": "refund",
    "then": "ask",
    "total": {"sum": "args.amount", "by": "args.order", "per": "24h", "over": 100},
}
REFUND = {"order": "ORD-3300", "amount": 180}
ROLES = {
    "owner": ["approver"],
    "backup": ["approver"],
    "outsider": ["approver"],
    "auditor": ["auditor"],
    "admin": ["administrator", "approver"],
}


class Team:
    """`team.agent`, `team.owner`, `team.backup`, `team.outsider`, `team.auditor` and `team.admin` call the API.

    `portal` has `send`, `apply`, `command` and `set_password`; see `tests.support.operator`.
    """

    def __init__(self, portal):
        self.portal = portal
        self._suffix = fresh()[:6]
        self._settings = {}
        self._apply(people=[self._person(who) for who in ROLES], agents=[self._agent("bot", {})])

    def name(self, short):
        return f"{short}-{self._suffix}"

    def configure(self, short="bot", **settings):
        """Create an agent, or change some of its settings."""
        self._apply(agents=[self._agent(short, settings)])

    def set_rules(self, *rules, default="allow", agent="bot"):
        self.configure(agent, policy={"default": default, "rules": rules})

    def set_person(self, short, **settings):
        self._apply(people=[{**self._person(short), **settings}])

    def require_votes(self, quorum, *approvers):
        """Large refunds need this many of these people, or of groups given as `group:NAME`."""
        named = [who if ":" in who else self.name(who) for who in approvers]
        self.set_rules({**LARGE_REFUND, "approvers": named, "quorum": quorum})

    def grant(self, author="owner", expect=None, **terms):
        usual = {
            "key": fresh(),
            "agent": self.name("bot"),
            "tool": "refund",
            "when": "args.amount <= 200",
            "max_uses": 10,
            "expires_at": (datetime.now(UTC) + timedelta(hours=1)).isoformat(),
            "reason": "A courier lost the whole batch",
        }
        return getattr(self, author).post("/grants", expect, **{**usual, **terms})

    def caller(self, kind, short, *flags):
        token = self.portal.command("token", "create", f"--{kind}", self.name(short), *flags).strip()
        return Caller(self.portal.send, self.name(short), token)

    def subagent(self, short="helper", **settings):
        """Another agent, owned by the outsider, that `team.agent` delegates to."""
        self.configure(short, **{"owner": self.name("outsider"), "backups": [], **settings})
        self.configure(delegates_to=[*self._settings["bot"].get("delegates_to", []), self.name(short)])
        return self.caller("agent", short)

    def password_for(self, short):
        self.portal.set_password(self.name(short), PASSWORD)
        return PASSWORD

    @cached_property
    def agent(self):
        return self.caller("agent", "bot")

    def __getattr__(self, who):
        if who not in ROLES:
            raise AttributeError(who)
        setattr(self, who, self.caller("person", who))
        return getattr(self, who)

    def _person(self, short):
        name = self.name(short)
        return {"username": name, "email": f"{name}@example.com", "roles": ROLES.get(short, ["approver"])}

    def _agent(self, short, settings):
        usual = {
            "name": self.name(short),
            "owner": self.name("owner"),
            "backups": [self.name("backup")],
            "tools": ["*"],
            "policy": {"default": "allow", "rules": [LARGE_REFUND]},
        }
        self._settings[short] = {**self._settings.get(short, usual), **settings}
        return self._settings[short]

    def _apply(self, **config):
        self.portal.apply(json.dumps(config))
