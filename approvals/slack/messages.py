"""What a message in Slack shows now. An agent's words are only ever `plain_text`, which makes no link or mention."""

import hashlib
import html
import re
from typing import Any, NamedTuple

from django.utils import timezone

from approvals import masking, models
from approvals.commands import bursts
from approvals.domain.approvals import decisions, figures
from approvals.domain.approvals.records import ABOUT_A_STEP
from approvals.domain.records import Approval, Escalation
from approvals.domain.state import State
from approvals.models.store import stored_state
from approvals.notify import messages as words
from approvals.notify import summaries
from approvals.selectors.ballots import Ballot
from approvals.slack import questions
from approvals.slack.blocks import Block, button, fits, link, note, section
from approvals.text import rules
from approvals.text.html import escape_hidden, plain
from audit import jsontext

_LONGEST_VALUE = 1900  # of a button


class Message(NamedTuple):
    to: str
    text: str  # for a phone's banner
    blocks: list[Block]
    thread: str | None = None
    is_broadcast: bool = False  # a reply that is shown outside its thread too
    is_whole: bool = False

    @property
    def digest(self) -> str:
        return hashlib.sha256(jsontext.dumps([self.text, self.blocks]).encode()).hexdigest()


def why_not_approve_here(state: State, approval: Approval, *, with_arguments: bool) -> str | None:
    """Why a message has no Approve or Answer. It is asked again when a tap arrives."""
    if any(rule.step_up for rule in approval.rules):
        return "Its rule needs a passkey or an authenticator code with the vote."
    if not with_arguments:
        return "This agent's arguments and questions are not sent to Slack."
    shown = exactly(state, approval, masked=False)
    if not fits(shown):
        return "It is too long to show whole here."
    if shown != exactly(state, approval) or "hmac-sha256:" in shown:
        return "A credential in it is masked."
    if approval.question and questions.inputs(approval.question) is None:
        return "Its answer needs a form that Slack cannot show."
    return None


def of(delivery: models.Delivery) -> Message:
    """Its destination must be as it is configured now."""
    state, notice, is_whole, about = stored_state(), delivery.notice, False, delivery
    if delivery.is_summary:
        summary = summaries.of(delivery)
        title, about = summary.title, delivery.counted.order_by("created_at").first() or delivery
        buttons = [button("next", "Show the next", delivery.id, "primary")] if summary.lines else []
        blocks = [section(title), *([section("\n".join(summary.lines))] if summary.lines else [])]
        blocks.append({"type": "actions", "elements": [*buttons, link("Open the inbox", words.link(notice))]})
    elif notice.approval:
        title, approval = words.title(notice), state.approval(notice.approval)
        with masking.for_run(state, approval.run):
            blocks, is_whole = _request(state, delivery, approval)
        title = title if approval.status == "pending" else f"A request of {notice.agent}: {approval.status}"
    else:
        title = words.title(notice)
        blocks = [section(line) for line in (f"{title}.", notice.message, _run(delivery)) if line]
        if notice.escalation and (status := state.get(Escalation, notice.escalation).status) != "open":
            blocks.append(note(f"It has been {status}."))
        blocks.append({"type": "actions", "elements": [link("Open", words.link(notice))]})
    to, thread = delivery.destination.id.removeprefix("slack:"), _thread_of(state, about)
    is_broadcast = bool(thread) and (delivery.is_summary or to[0] in "CG")
    return Message(to, html.escape(title, quote=False), blocks, thread, is_broadcast, is_whole)


def _run(delivery: models.Delivery) -> str | None:
    return delivery.notice.intent and f"The run, in the agent's words: {_spelt(delivery.notice.intent[:300])}"


def _thread_of(state: State, delivery: models.Delivery) -> str | None:
    """An escalation is a reply to the message that showed its request, or that counted it."""
    if not delivery.escalation_id or delivery.notice.kind not in ABOUT_A_STEP:
        return None
    raised = state.get(Escalation, delivery.escalation_id)
    told = models.Delivery.objects.filter(
        run=raised.run, approval__key=raised.subject, burst=bursts.name(delivery.destination)
    )
    for earlier in told.exclude(id=delivery.id).order_by("created_at"):
        if posted := earlier.posted or (earlier.summary and earlier.summary.posted):
            return str(posted.thread or posted.ts)
    return None


def _request(state: State, delivery: models.Delivery, approval: Approval) -> tuple[list[Block], bool]:
    """Its blocks, and whether it may be approved or answered by them."""
    run, now, with_arguments = state.run(approval.run), timezone.now(), delivery.destination.arguments
    who = f"{run.agent}, working for {run.acts_for}," if run.acts_for else run.agent
    asks = f"asks to use {_spelt(masking.text(approval.tool or ''))}" if approval.tool else "has a question"
    is_open = approval.status == "pending"
    blocks = [section(f"{'Still waiting: ' if delivery.escalation_id and is_open else ''}{who} {asks}")]
    if with_arguments and fits(exactly(state, approval, masked=False)) and fits(shown := exactly(state, approval)):
        blocks.append(section(shown))
    step = state.step_of(approval)
    present = figures.present(state, step, step.args, approval.rules, now) if is_open and with_arguments else {}
    held = []
    for rule in approval.rules:
        held.append(f"Held: {plain(rules.held_by(rule))}{f', when {rule.when}' if rule.when else ''}.")
        if rule.total and (figure := present.get(rule.id)):
            total = f"{figure.total:f}, against a threshold of {rule.total.over:f}"
            held.append(f"With this call, {plain(rules.measure(rule.total))} comes to {total}.")
        if rule.error and with_arguments:  # it may quote them
            held.append(f"It could not be judged: {_spelt(masking.text(rule.error))}")
    claim = (
        approval.reason and with_arguments and f"Its claim, not verified: {_spelt(masking.text(approval.reason)[:500])}"
    )
    blocks += [section("\n".join(held)), *(note(line) for line in (claim, _run(delivery)) if line)]
    buttons = [link("Open", words.link(delivery.notice))]
    if not is_open:
        outcome = section(_outcome(approval, with_arguments))
        return [*blocks, outcome, {"type": "actions", "elements": buttons}], False

    blocks.append(note(_waiting_for(Ballot.of(state, approval, now), approval)))
    seen = jsontext.dumps([delivery.id, {rule: figure.total for rule, figure in present.items()}])
    why_not = why_not_approve_here(state, approval, with_arguments=with_arguments)
    if len(seen) > _LONGEST_VALUE or not fits("\n".join(held)):
        why_not = why_not or "Its rules and totals are too long to show whole here."
    verb = "answer" if approval.question else "approve"
    buttons.insert(0, button("deny", "Deny", jsontext.dumps([delivery.id, {}]), "danger"))
    if why_not:
        blocks.append(note(f"{why_not} Open it to {verb}."))
    else:
        buttons.insert(0, button(verb, verb.capitalize(), seen, "primary"))
    return [*blocks, {"type": "actions", "elements": buttons}], not why_not


def exactly(state: State, approval: Approval, *, masked: bool = True) -> str:
    """One line to each argument, as JSON, so that no value can pass for another line."""
    proposal = state.step_of(approval).proposal
    prompt = approval.question and approval.question.prompt
    parts: list[Any] = [approval.tool, approval.args or {}, proposal.directory, proposal.links, prompt]
    if masked:
        with masking.for_run(state, approval.run):
            parts = masking.value(parts)
    tool, args, directory, links, prompt = parts
    if approval.question:
        return _spelt(prompt)
    lines = [f"{_name(name)}: {_spelt(value)}" for name, value in args.items()] or ["(no arguments)"]
    lines += [f"(The agent says that it is in {_spelt(directory)})"] if directory else []
    lines += [f"({_spelt(path)} leads to {_spelt(target)})" for path, target in links.items()]
    return "\n".join(lines if tool == approval.tool else [*lines, "(Its tool's name is masked)"])


def _name(name: str) -> str:
    return name if re.fullmatch(r"[\w.-]+", name, re.ASCII) else _spelt(name)


def _spelt(value: Any) -> str:
    # Slack would show an entity as the character that it stands for.
    return re.sub(r"&(?=#?\w+;)", r"\\u0026", escape_hidden(jsontext.dumps(value)))


def _waiting_for(ballot: Ballot, approval: Approval) -> str:
    voted = f"{_few([vote.person for vote in ballot.votes])} voted for it. " if ballot.votes else ""
    needs = [
        f"{hold.rule.quorum - len(hold.votes)} of: {_few(hold.awaited) or 'nobody who may vote'}"
        for hold in ballot.holds
        if not hold.met
    ]
    waits = f"It waits for {', and '.join(dict.fromkeys(needs))}. " if needs else ""
    return f"{voted}{waits}It is denied unless decided by {timezone.localtime(approval.expires_at):%Y-%m-%d %H:%M %Z}."


def _few(names: list[str]) -> str:
    return ", ".join([*names[:8], *([f"{len(names) - 8} more"] if names[8:] else [])])


def _outcome(approval: Approval, with_arguments: bool) -> str:
    if not approval.decided_by:
        return decisions.already_closed(approval).detail
    reason = approval.decision and with_arguments and f": {_spelt(approval.decision.reason[:500])}"  # it may quote them
    return f"{approval.status.capitalize()} by {_few(decisions.deciders(approval))}{reason or '.'}"
