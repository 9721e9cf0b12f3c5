"""Policy and standing grants."""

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


PAGES = {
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
