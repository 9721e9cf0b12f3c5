"""Making, rotating and revoking tokens. A new token is kept on its form for one answer, and nowhere else."""

from datetime import timedelta
from typing import Any

from django import forms

from approvals import models
from approvals.access import Caller
from approvals.admin.forms.base import ActionForm, ReasonedForm
from approvals.admin.forms.fields import MONO, Duration, named, offer
from approvals.commands import locks, tokens
from approvals.domain.records import Token
from approvals.domain.refusals import Conflict

_SCOPES = [
    ("full", "Full: all that its holder may do"),
    ("read", "Read: sees what its holder sees, and changes nothing"),
    ("signal", "Signal: only sends signals to runs"),
]
_AGENT_SCOPES = [*_SCOPES, ("gateway", "Gateway: only calls tools through this agent's MCP gateway")]


class Minting(ActionForm):
    """Reloading the page that shows a token sends its form again, which must not make another."""

    caller: Caller
    token = ""

    @property
    def seen(self) -> str:
        """For a hidden input: how many tokens there were, which only grows."""
        return str(self.first_seen.get("seen", models.Token.objects.count()))

    def mint(self, *, agent: str | None = None, person: str | None = None, **terms: Any) -> None:
        seen = self.data.get("seen", "")
        if not (seen.isascii() and seen.isdigit() and len(seen) < 10):
            raise Conflict("stale", "This form was incomplete. Send it again.")
        with locks.writing(exclusive=True):
            for made in models.Token.objects.order_by("created_at", "id")[int(seen) :]:
                if (made.record.agent, made.record.person) == (agent, person):
                    raise Conflict(
                        "stale",
                        f"No new token was made: ap_{made.id} was made for {agent or person} after this form was "
                        "opened, and cannot be shown again. If it is lost, revoke it. Send again to make another.",
                    )
            self.token = tokens.create(self.caller, agent=agent, person=person, **terms)


def _span(seconds: int | None) -> timedelta:
    return timedelta(seconds=seconds or 0)


class MakeOwnToken(Minting, ReasonedForm):
    presets = ("For a script", "For my own tools", "Replacing a lost token")

    scope = forms.ChoiceField(choices=_SCOPES, initial="read", widget=forms.RadioSelect)
    lifetime = Duration(
        label="Expires after", initial=int(tokens.PERSON_LIFETIME.total_seconds()), help_text="Such as 12h or 90d."
    )

    def __init__(self, data: Any, caller: Caller) -> None:
        super().__init__(data)
        self.caller = caller

    def act(self) -> None:
        data = self.cleaned_data
        self.mint(person=self.caller.name, scope=data["scope"], lifetime=_span(data["lifetime"]), reason=self.why)


class MakeAgentToken(Minting, ReasonedForm):
    presets = ("A new deployment", "For development", "Replacing a lost token")

    agent = forms.ChoiceField()
    scope = forms.ChoiceField(choices=_AGENT_SCOPES, initial="full", widget=forms.RadioSelect)
    acts_for = forms.ChoiceField(
        label="Acts for", required=False, help_text="That person cannot vote on what is requested with this token."
    )
    lifetime = Duration(label="Expires after", required=False, help_text="Such as 12h or 90d. Empty means never.")

    def __init__(self, data: Any, caller: Caller, agent: str) -> None:
        super().__init__(data)
        self.caller, self.initial = caller, {"agent": agent}
        agents = named(models.Agent.objects.in_use().values_list("pk", flat=True))
        people = named(models.Person.objects.filter(is_active=True).values_list("pk", flat=True))
        self.has_agents = bool(agents)
        offer(self, agent=[("", "Choose an agent"), *agents], acts_for=[("", "Nobody"), *people])

    def act(self) -> None:
        data = self.cleaned_data
        terms = {"scope": data["scope"], "acts_for": data["acts_for"] or None, "lifetime": _span(data["lifetime"])}
        self.mint(agent=data["agent"], reason=self.why, **terms)


class _TokenForm(ReasonedForm):
    def __init__(self, data: Any, caller: Caller, old: Token) -> None:
        super().__init__(data)
        self.caller, self.old = caller, old

    @property
    def why(self) -> str:
        return self.why_without(f"ap_{self.old.id}_", "the token")


class RotateToken(_TokenForm):
    presets = ("Routine rotation", "It may have leaked", "It was lost")
    token = ""

    overlap = Duration(
        label="The old one goes on working for",
        required=False,
        help_text="Such as 15m or 1d, to change over without a gap. Empty ends it now, as a leak calls for.",
    )

    def act(self) -> None:
        self.token = tokens.rotate(self.caller, self.old.id, self.why, _span(self.cleaned_data["overlap"]))


class RevokeToken(_TokenForm):
    presets = ("No longer used", "It may have leaked", "It was lost")

    def act(self) -> None:
        tokens.revoke(self.caller, self.old.id, self.why)


class Connect(ActionForm):
    code = forms.CharField(
        label="The code in your terminal", max_length=40, widget=forms.TextInput({**MONO, "placeholder": "XXXX-XXXX"})
    )

    def __init__(self, data: Any, caller: Caller, agent: str, secret_sha256: str) -> None:
        super().__init__(data)
        self.caller, self.agent, self.secret_sha256 = caller, agent, secret_sha256

    def act(self) -> None:
        tokens.connect(self.caller, self.agent, self.secret_sha256, self.cleaned_data["code"])
