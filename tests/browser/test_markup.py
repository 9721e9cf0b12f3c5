"""Markup in every field that an agent controls stays text, in pages, emails, webhooks and chat messages."""

import re
from types import SimpleNamespace

import pytest
from django.template import Context, Template
from django.utils.html import escape

from approvals.api import serializers
from approvals.commands.catalogue import RUN_COMMANDS
from approvals.commands.fields import StrictSerializer
from approvals.interop.hooks import payloads
from tests.support.planting import MARKUP, Planter, misbehave
from tests.support.portal import Portal, eventually
from tests.support.receivers import http_receiver, live_in, mail_server
from tests.support.team import Team

pytestmark = [pytest.mark.one_database, pytest.mark.slow]

FOR_PEOPLE = {"Grant"}
MUST_BE_REAL = {"OpenRun.parent", "Sleep.safety_contact", "Obligation.delegate", "Step.trace"}
NOT_SHOWN = {
    # Compared with what another field gave, or not kept at all.
    *("Step.retry", "Result.key", "Result.attempt", "Recheck.credentials", "Claim.tasks", "Heartbeat.attempts"),
    *("Step.prompt", "Step.defaulted", "Step.earlier_keys", "Step.seen"),
    *("HookEvent.hook_event_name", "DeclinedCalls.tool_use_ids", "Machine.declined"),
    # Kept only for some calls, as a step's reason or its error.
    *("HookEvent.agent_id", "HookEvent.cwd", "HookEvent.transcript_path", "EndedCall.tool_response"),
}
INSPECT = """() => {
    const texts = [document.title, document.body.textContent];
    for (const element of document.querySelectorAll("*")) texts.push(...[...element.attributes].map(a => a.value));
    const made = "x-planted, [data-planted], [onerror], at, a[href*='planted.invalid']:not([href^='?'])";
    const alive = {
        elements: document.querySelectorAll(made).length,
        scripts: "planted" in window,
        templates: texts.some(text => /x-planted>5807/.test(text)),
        directions: texts.flatMap(text => text.match(/.{0,40}[\\u202e\\u2066]/s) ?? []),
    };
    const links = [...document.querySelectorAll("a[href]")].map(link => link.href.split("#")[0]);
    return {alive, links, labels: [...new Set(texts.join().match(/F\\d{3}/g))]};
}"""


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    portal = Portal(tmp_path_factory.mktemp("markup"))
    with mail_server() as mailbox, http_receiver() as hooks, http_receiver() as chat:
        portal.env |= {
            "AGENTPAUSE_EMAIL_URL": f"smtp://127.0.0.1:{mailbox.port}",
            "AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES": "true",
        }
        try:
            team, plant = Team(portal.start()), Planter()
            chat.answers = [200] * 100
            # Mattermost renders Markdown and mentions, and unlike Slack and Teams it can be on loopback.
            services = [{"apprise": chat.url.replace("http", scheme)} for scheme in ("json", "mmost")]
            destinations = [hooks.destination, *services, {"email": "desk@example.com"}]
            team.configure(notify=[{**destination, "arguments": True} for destination in destinations])
            team.set_person("owner", roles=["administrator", "approver", "auditor"])
            misbehave(team, plant)
            yield SimpleNamespace(team=team, plant=plant, mailbox=mailbox, hooks=hooks, chat=chat)
        finally:
            portal.close()


def test_every_field_of_every_request_that_an_agent_may_send_was_planted(planted):
    shapes = {shape for module in (serializers, payloads) for shape in vars(module).values() if isinstance(shape, type)}
    bodies = {shape for shape in shapes if issubclass(shape, StrictSerializer)}
    bodies -= {
        payloads.HookOptions,
        *(s for s in bodies if issubclass(s, serializers.After | serializers.CursorPage)),
    }  # queries
    bodies -= {payloads.CommandEvent, serializers.Batch}  # which only hold others
    bodies |= {one for one in RUN_COMMANDS.values() if one.allowed.own_agent or one.allowed.agents_above}
    assert {shape.__name__ for shape in bodies - planted.plant.shapes if shape().fields} == FOR_PEOPLE
    assert planted.plant.unplanted() == MUST_BE_REAL


def test_the_markup_is_noticed_where_it_is_not_escaped(browser):
    with browser.new_page() as page:
        page.set_content(MARKUP + escape(Template(MARKUP).render(Context())))
        assert all(page.evaluate(INSPECT)["alive"].values())


def test_it_stays_text_on_every_page(planted, sign_in):
    page = sign_in(planted.team, bypass_csp=True, sockets=False)
    waiting, kinds, shown, alive = [page.url, *raw_entries(planted.team)], set(), set(), {}
    while waiting:
        url = waiting.pop()
        assert page.goto(url).status == 200, url
        found = page.evaluate(INSPECT)
        if any(found["alive"].values()):
            alive[url] = found["alive"]
        shown.update(found["labels"])
        for link in found["links"]:
            if (kind := kind_of(link)) and kind not in kinds:
                kinds.add(kind)
                waiting.append(link)
    assert alive == {}
    texts = planted.plant.texts
    assert {f"{shape.__name__}.{name}" for (shape, name), text in texts.items() if text[:4] not in shown} == NOT_SHOWN


def raw_entries(team):
    """These pages are all alike, so only those are visited that hold a field which none before them did."""
    met = set()
    for run in team.owner.get("/runs")["results"]:
        for entry in team.owner.get(f"/runs/{run['id']}/journal")["results"]:
            if labels := set(re.findall(r"F\d{3}", str(entry))) - met:
                met |= labels
                yield f"runs/{run['id']}/entries/{entry['seq']}/"


def kind_of(link):
    """What tells a page from those like it, or None if it shows nothing of an agent's."""
    path, _, query = link.partition("/admin/")[2].partition("?")
    if not re.match(
        "$|inbox|approvals|escalations|runs|steps|sleeps|pause-|prohibited-|agents/$|grants|audit/(entries|$)", path
    ):
        return None
    if path.endswith("/receipt/") or not re.fullmatch(r"((until|page|approval|like)=[^&]+)?", query):
        return None
    if re.fullmatch(r"runs/[^/]+/((steps|freezes)/\d+/|undo/|edit/)?|approvals/[^/]+/", path):
        return path, query
    return re.sub(r"[0-9a-f-]{20,}|\d+", "", path), query


def test_it_stays_text_in_email_and_chat_and_is_exact_in_webhooks(planted):
    team, hooks = planted.team, planted.hooks
    notices = sum(
        len(team.owner.get(path)["results"]) for path in ("/approvals?status=pending", "/escalations?status=open")
    )
    mails = lambda: [mail for mail in planted.mailbox.messages if mail["To"] == "desk@example.com"]  # noqa: E731
    # People get the first request and the first escalation of each kind at once, and the rest in a later summary.
    kinds = len({one["kind"] for one in team.owner.get("/escalations?status=open")["results"]})
    eventually(lambda: len(hooks.requests) >= notices - 1, 120)
    eventually(lambda: min(len(mails()), len(planted.chat.requests) // 2) > kinds, 120)

    for mail in planted.mailbox.messages:
        assert (mail["Bcc"], mail.get_content_type(), len(mail.get_all("To"))) == (None, "text/plain", 1)
    sent = [f"{mail['Subject']} {mail.get_content()}".replace("\r\n", "\n") for mail in mails()]
    sent += [
        chat.get("text", "").replace("\r\n", "\n", 1) or chat["title"] + chat["message"]
        for chat in planted.chat.bodies()
    ]
    assert {request.path for request in planted.chat.requests} == {"/hook", "/hooks/hook"}
    for text in sent:
        words = re.sub(rf"{team.portal.url}/admin/\S+", "", text)
        assert ("planted" in words or "See them all" in words, live_in(words)) == (True, [])
    assert {hook["data"]["intent"][4:] for hook in hooks.verified()} >= {MARKUP}
