"""What a tap, a dialog and the slash command do. Each returns what its person is told, privately."""

from typing import Any

from rest_framework.exceptions import ValidationError

from approvals import access, masking, models
from approvals.access import Caller
from approvals.browsers import public_link
from approvals.commands import bursts, copies, relevance
from approvals.commands.agents import PauseAgents
from approvals.commands.decisions import COMMON_REASONS, Decide
from approvals.domain.approvals import decisions
from approvals.domain.approvals.questions import check_answer
from approvals.domain.records import Approval
from approvals.domain.refusals import Conflict, Forbidden, Invalid, NotFound
from approvals.models.store import stored_state
from approvals.notify.quoting import quoted
from approvals.slack import api, blocks, links, messages, questions
from approvals.text import outlooks
from audit import jsontext
from audit.format import Actor

Payload = dict[str, Any]
_USAGE = "/agentpause pause AGENT [REASON] stops all of an agent's runs. /agentpause link CODE links your account."


class Acts:
    """Of one Slack user, whose `account` is WORKSPACE:USER."""

    def __init__(self, account: str, portal_url: str) -> None:
        self.account, self.portal_url = account, portal_url

    @property
    def caller(self) -> Caller:
        if (username := links.person_with(self.account)) is None:
            page = public_link("admin:preferences", address=self.portal_url)
            raise Forbidden(f"This Slack account is not linked to anyone in the portal. Link it at {page}")
        return Caller(Actor("person", username), via="slack")

    def command(self, payload: Payload) -> str:
        match payload["text"].strip("` \n").split(maxsplit=2):
            case ["link", code]:
                return f"This Slack account now acts as {links.redeem(code, self.account)}."
            case ["pause", agent, *reason]:
                why = f"In Slack: {reason[0]}" if reason else "Paused in Slack"
                return PauseAgents.describe(PauseAgents.execute(self.caller, agent, {"reason": why}))
        return _USAGE

    def tap(self, payload: Payload) -> str | None:
        [action] = payload["actions"]
        verb, channel = action["action_id"], payload["channel"]["id"]
        if verb == "next":
            return self._show_next(_posted_in(channel, action["value"]))
        if verb in COMMON_REASONS:
            delivery_id, totals = jsontext.loads(action["value"])
            approval = self._decidable(_posted_in(channel, delivery_id), verb)
            if approval.status != "pending":
                raise decisions.already_closed(approval)
            view = _dialog(approval, verb, jsontext.dumps([channel, delivery_id, totals]))
            with api.calling() as slack:
                slack.views_open(trigger_id=payload["trigger_id"], view=view)
        return None

    def submit(self, payload: Payload) -> str | None:
        view = payload["view"]
        channel, delivery_id, totals = jsontext.loads(view["private_metadata"])
        approval = self._decidable(_posted_in(channel, delivery_id), view["callback_id"])
        try:
            decided = Decide.execute(self.caller, approval.token, {**_entered(approval, view), "totals": totals}).record
        except Conflict:
            copies.update(approval)  # a total grows with other runs, which the copies do not follow
            raise
        if decided.status == "pending":
            return "Your vote is counted. It needs more votes before it runs."
        state = stored_state()
        return outlooks.obstacle_to(state, state.step_of(decided))  # the message shows the rest

    def _decidable(self, delivery: models.Delivery, verb: str) -> Approval:
        state = stored_state()
        approval = access.approval_for(state, self.caller, delivery.approval_id or "", decide=True)
        if verb != "deny" and approval.status == "pending":
            allowed = relevance.destination_now(delivery).arguments
            why_not = messages.why_not_approve_here(state, approval, with_arguments=allowed)
            if why_not or not delivery.posted.is_whole:
                raise Forbidden(f"{why_not or 'This message does not show all of it.'} Open it to {verb}.")
        return approval

    def _show_next(self, summary: models.Delivery) -> str | None:
        access.require_self_or_administrator(stored_state(), caller := self.caller, caller.name)
        return None if bursts.release_next_of(summary) else "All that still wait have a message of their own."


def mistakes_in(view: Payload) -> dict[str, str]:
    """By block. The dialog stays open to show them, so that nothing typed is lost."""
    _, delivery_id, _ = jsontext.loads(view["private_metadata"])
    token = models.Delivery.objects.filter(id=delivery_id).values_list("approval", flat=True).first()
    if (approval := stored_state().find(Approval, token or "")) is None:
        return {}
    try:
        fields = Decide.check(_entered(approval, view))
        if approval.question and "answer" in fields:
            check_answer(approval.question, fields["answer"])
    except Invalid as wrong:
        asked = _asked(approval, view["callback_id"])
        name = next((name for name, one in asked.items() if one.path == wrong.field), None)
        return {name or ("answer0" if asked and wrong.field != "reason" else "words"): wrong.problem}
    except ValidationError:
        return {"words": "This cannot be stored. Try fewer or plainer words."}
    return {}


def _posted_in(channel: str, delivery_id: str) -> models.Delivery:
    delivery = models.Delivery.objects.filter(id=delivery_id).first()
    if delivery is None or delivery.posted is None or delivery.posted.channel != channel:
        raise NotFound("request")
    return delivery


def _asked(approval: Approval, verb: str) -> dict[str, questions.Input]:
    return (approval.question and verb == "answer" and questions.inputs(approval.question)) or {}


def _dialog(approval: Approval, verb: str, about: str) -> Payload:
    words, state = {"type": "plain_text_input", "max_length": 1000}, stored_state()
    what = f"{state.run(approval.run).agent}: {quoted(masking.text(approval.tool or 'a question'))}"
    return {
        "type": "modal",
        "callback_id": verb,
        "private_metadata": about,
        "title": blocks.text(verb.capitalize()),
        "submit": blocks.text(verb.capitalize()),
        "blocks": [
            blocks.section(what),
            *([] if verb == "deny" else [blocks.section(messages.exactly(state, approval))]),
            *(one.block(name) for name, one in _asked(approval, verb).items()),
            blocks.field("preset", "Pick a reason", blocks.choice(COMMON_REASONS[verb]), optional=True),
            blocks.field("words", "Or say why in your own words", words, optional=True),
        ],
    }


def _entered(approval: Approval, view: Payload) -> dict[str, Any]:
    verb, values = view["callback_id"], view["state"]["values"]
    preset, words = (blocks.entered(values, name).strip() for name in ("preset", "words"))
    if not (reason := ". ".join(filter(None, (preset and COMMON_REASONS[verb][int(preset)], words)))):
        raise Invalid("reason", "Pick a reason or write one. It goes in the journal.")
    asked = _asked(approval, verb)
    return {"decision": verb, "reason": reason, **({"answer": questions.answer(asked, values)} if asked else {})}
