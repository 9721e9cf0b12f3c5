"""Bearer tokens: `ap_ID_SECRET`. The id is public; of the secret only a hash is kept."""

import base64
import hashlib
import hmac
import re
import secrets
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.commands.write import write
from approvals.domain import events
from approvals.domain.context import CommandContext
from approvals.domain.records import Agent, Person, Scope, Token
from approvals.domain.refusals import Conflict, Invalid
from audit.format import Actor
from audit.statements import Prepared

PERSON_LIFETIME = timedelta(days=30)
CONNECTED_LIFETIME = timedelta(days=90)
_FORMAT = re.compile(r"ap_([0-9a-f]{12})_([0-9a-f]{64})")
_PAIR = re.compile(r"(?i:bearer) (ap_\w+)\+(ap_\w+)")


def create(
    caller: Caller,
    *,
    reason: str,
    agent: str | None = None,
    person: str | None = None,
    acts_for: str | None = None,
    scope: Scope = "full",
    lifetime: timedelta | None = None,
) -> str:
    """Returns the token, which cannot be shown again."""
    lifetime = lifetime or (PERSON_LIFETIME if person else None)

    def rule(ctx: CommandContext) -> str:
        access.refuse(access.why_not_issue(ctx.state, caller, person))
        if (agent is None) == (person is None):
            raise Invalid("agent", "A token belongs to one agent or to one person.")
        if agent is not None and ctx.state.find(Agent, agent) is None:
            raise Invalid("agent", f"There is no agent named {agent}.")
        if agent is not None and ctx.state.agent(agent).retired_at:
            raise Invalid("agent", f"{agent} is retired. An administrator can bring it back on its page.")
        if acts_for is not None and agent is None:
            raise Invalid("for", "Only an agent's token can act for a person.")
        if scope == "gateway" and agent is None:
            raise Invalid("scope", "Only an agent's token can have the scope gateway.")
        for field, username in (("person", person), ("for", acts_for)):
            if username is not None and not ((found := ctx.state.find(Person, username)) and found.is_active):
                raise Invalid(field, f"There is no active person named {username}.")
        return _issue(ctx, agent, person, acts_for, scope, lifetime, reason)

    return write(caller, rule, exclusive=True)[1]


def connect(caller: Caller, agent: str, secret_sha256: str, code: str) -> None:
    """Makes a secret that the person's own machine has chosen into the agent's token for them.

    The machine shows the code. Typing it is what keeps a link from someone else's machine from doing the same.
    """

    def rule(ctx: CommandContext) -> None:
        access.agent_to_use(ctx.state, caller, agent)
        expected = base64.b32encode(hashlib.sha256(secret_sha256.encode()).digest()).decode()[:8]
        typed = re.sub(r"[\W_]", "", code.upper()).translate(str.maketrans("018", "OIB"))  # base32 has no such digits
        if not re.fullmatch("[0-9a-f]{64}", secret_sha256) or typed != expected:
            raise Invalid("code", "That is not the code for this link. Type the one that your terminal shows.")
        if ctx.state.find(Token, token_id := secret_sha256[:12]):
            raise Conflict("retired", "This link has been used. Sign in from the terminal again for a new one.")
        expires_at, reason = ctx.now + CONNECTED_LIFETIME, "Signed in from a terminal"
        created = events.TokenCreated(secret_sha256, agent, None, caller.name, "full", expires_at, reason)
        ctx.append(f"token:{token_id}", created)

    write(caller, rule, exclusive=True)


def rotate(caller: Caller, token_or_id: str, reason: str, overlap: timedelta = timedelta()) -> str:
    """Returns a new token on the same terms. The old one works for `overlap` more, at most."""

    def rule(ctx: CommandContext) -> str:
        old = access.token_for(ctx.state, caller, id_of(token_or_id))
        access.refuse(access.why_not_issue(ctx.state, caller, old.person))
        if old.successor or old.revoked_at:
            raise Conflict("retired", f"This token has been {'rotated' if old.successor else 'revoked'} already.")
        lifetime = old.expires_at - old.created_at if old.expires_at else None
        if not all(ctx.state.get(Person, name).is_active for name in (old.person, old.acts_for) if name):
            raise Conflict("retired", "This token is of someone who has been deactivated.")
        new = _issue(ctx, old.agent, old.person, old.acts_for, old.scope, lifetime, reason)
        ends = min(ctx.now + overlap, old.expires_at or ctx.now + overlap)
        ctx.append(f"token:{old.id}", events.TokenRotated(id_of(new), ends, reason))
        return new

    return write(caller, rule, exclusive=True)[1]


def revoke(caller: Caller, token_or_id: str, reason: str) -> str:
    """Returns the token's id."""

    def rule(ctx: CommandContext) -> str:
        token = access.token_for(ctx.state, caller, id_of(token_or_id))
        access.refuse(access.why_not_revoke_token(ctx.state, caller, token))
        if token.revoked_at is None:
            ctx.append(f"token:{token.id}", events.TokenRevoked(reason))
        return token.id

    return write(caller, rule, exclusive=True)[1]


def id_of(token_or_id: str) -> str:
    whole = _FORMAT.fullmatch(token_or_id)
    return whole[1] if whole else token_or_id.removeprefix("ap_")


def _issue(
    ctx: CommandContext,
    agent: str | None,
    person: str | None,
    acts_for: str | None,
    scope: Scope,
    lifetime: timedelta | None,
    reason: str,
) -> str:
    token_id, secret = secrets.token_hex(6), secrets.token_hex(32)
    expires_at = ctx.now + lifetime if lifetime else None
    created = events.TokenCreated(_digest(secret), agent, person, acts_for, scope, expires_at, reason)
    ctx.append(f"token:{token_id}", created)
    return f"ap_{token_id}_{secret}"


def from_header(authorization: str) -> Caller | None:
    """A `gateway` token is nobody here. Its holder must not be able to go round the gateway that checks it."""
    if pair := _PAIR.fullmatch(authorization):
        return _gateways_caller(presented(f"Bearer {pair[1]}"), presented(f"Bearer {pair[2]}"))
    token = presented(authorization)
    return holder(token) if token and token.scope != "gateway" else None


def _gateways_caller(own: Token | None, callers: Token | None) -> Caller | None:
    """A gateway sends its own token and its caller's. It then acts for the caller's person, while both are valid."""
    if not (own and callers and (own.scope, callers.scope, own.agent) == ("full", "gateway", callers.agent)):
        return None
    people = {own.acts_for, callers.acts_for} - {None}
    return Caller(holder(own).actor, "full", next(iter(people), None)) if len(people) < 2 else None


def holder(token: Token) -> Caller:
    actor = Actor("agent", token.agent) if token.agent else Actor("person", token.person or "")
    return Caller(actor, token.scope, token.acts_for)


@Prepared
def _valid_token(token_id: str, now: datetime) -> QuerySet[models.Token, Any]:
    valid = models.Token.objects.filter(
        Q(expires_at=None) | Q(expires_at__gt=now),
        Q(person=None) | Q(person__is_active=True),
        Q(acts_for=None) | Q(acts_for__is_active=True),
        id=token_id,
        revoked_at=None,
    )
    return models.Token.record_values(valid)


def presented(authorization: str) -> Token | None:
    """The valid token in the header, of any scope. To let a caller in, use `from_header`."""
    scheme, _, text = authorization.partition(" ")
    parts = _FORMAT.fullmatch(text.strip()) if scheme.lower() == "bearer" else None
    if parts is None:
        return None
    found = [*map(models.Token.record_of, _valid_token(parts[1], timezone.now()))]
    return found[0] if found and hmac.compare_digest(found[0].secret_sha256, _digest(parts[2])) else None


def _digest(secret: str) -> str:
    # The secret is 256 random bits, so a slow hash would add nothing but latency.
    return hashlib.sha256(secret.encode()).hexdigest()
