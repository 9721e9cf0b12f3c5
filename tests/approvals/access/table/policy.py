"""Policy and standing grants."""

from base64 import b32encode
from hashlib import sha256

from approvals.access import Caller
from approvals.admin.forms.base import digest
from approvals.models.store import stored_state
from approvals.selectors import observations
from tests.approvals.access.expectations import (
    ADMIN,
    CONTROLLERS,
    PEOPLE,
    READERS,
    SEES_AGENT,
    SEES_GRANT,
    SEES_RUN,
    Page,
)

POLICY, FIRST = "agents/<name>/policy/", {"number": "1"}


def edit(**options):
    return Page(SEES_AGENT, ADMIN, ADMIN, reviewed=True, **options)


def observed(scene):
    scene.team.configure(mode="observe", policy={"default": "ask"})
    scene.team.agent.open().ask("email")
    [proposal] = observations.of(
        stored_state(), Caller.person(scene.things["owner"]), stored_state().agent(scene.things["name"])
    ).proposals
    return {"proposal": digest(proposal.rule)}


def a_terminal(scene):
    scene.team.configure(used_by=[scene.things["owner"]])
    return {"code": b32encode(sha256(b"0" * 64).digest()).decode()[:8]}


PAGES = {
    "budgets/": Page(PEOPLE, PEOPLE),
    "agents/<name>/observed/": Page(SEES_AGENT, SEES_AGENT, given=observed),
    "agents/<name>/observe/": Page(SEES_AGENT, ADMIN, ADMIN),
    "agents/<name>/enforce/": Page(SEES_AGENT, ADMIN, ADMIN, given=observed),
    f"{POLICY}proposed/": edit(given=observed, body={"rules": "$proposal"}),
    "tokens/connect/": Page(
        PEOPLE, {"owner"}, {"owner"}, given=a_terminal, query=f"agent=$name&digest={'0' * 64}", body={"code": "$code"}
    ),
    POLICY: Page(SEES_AGENT, SEES_AGENT, asks=READERS, body={"sample-tool": "refund"}),
    f"{POLICY}rule/": edit(body={"name": "new", "then": "deny"}),
    f"{POLICY}rule/remove/": edit(query="name=large+refund"),
    f"{POLICY}default/": edit(body={"default": "deny"}),
    f"{POLICY}versions/<int:number>/": Page(SEES_AGENT, SEES_AGENT, at=FIRST),
    f"{POLICY}versions/<int:number>/restore/": edit(at=FIRST),
    "policy/test/": Page(PEOPLE, READERS, body={"text": "agents: [{name: $name, owner: $owner}]"}),
    "grants/": Page(PEOPLE, PEOPLE),
    "grants/<grant_id>/": Page(SEES_GRANT, SEES_GRANT, CONTROLLERS | ADMIN),
    "approvals/<token>/grant/": Page(SEES_RUN, {"named"}, {"named"}, reviewed=True),
}
