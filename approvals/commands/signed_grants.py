"""Signed grants: a `go` as a JWT, which the receiving service can verify.

Nothing is stored. Each day has a key of its own, which every node derives from the portal's two secrets.
"""

import hashlib
from datetime import datetime
from typing import Any

import jwt
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.conf import settings
from django.utils import timezone
from jwt.algorithms import OKPAlgorithm
from msgspec import Struct

from approvals.access import Caller
from approvals.commands.write import write
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.records import Grant, Run, Step
from approvals.domain.refusals import Invalid
from approvals.domain.steps import asking, situations
from audit import keys

ALGORITHM, TYPE = "EdDSA", "agentpause-grant+jwt"
_DAY = 86400


class SignedGrantCheck(Struct):
    """Unless it `stands`, `reason` is `invalid`, `expired`, `over`, or the verdict that the step would get now."""

    stands: bool
    reason: str | None = None


def claims(ctx: CommandContext, run: Run, step: Step) -> dict[str, Any] | None:
    """What a `go` for this step says now, if its tool gets a signed grant. Refuses arguments that have no digest."""
    if not (step.tool and (terms := ctx.state.agent(run.agent).settings.signed_terms(step.tool))):
        return None
    try:
        digest = hashlib.sha256(rfc8785.dumps(step.args or {})).hexdigest()
    except rfc8785.IntegerDomainError:
        problem = "This tool gets a signed grant, which cannot cover a whole number of 2^53 or more. Send it as text."
        raise Invalid("args", problem) from None
    voters = step.clearance.voters if step.clearance and step.clearance.used else ()
    return {
        "aud": terms.audience,
        "sub": run.agent,
        "acts_for": situations.acts_for(step, ctx.state.lineage(run)),
        "run": run.id,
        "step": step.key,
        "attempt": step.attempt,
        "tool": step.tool,
        "args_sha256": digest,
        "idempotency_key": step.idempotency_key,
        "approved_by": sorted({*voters, *(ctx.state.get(Grant, used).author for used in step.grants)}),
        "iat": int(ctx.now.timestamp()),
        "exp": int(ctx.now.timestamp()) + terms.lifetime,
    }


def sign(granted: dict[str, Any]) -> str:
    key = _key(granted["iat"] // _DAY)
    return jwt.encode(granted, key, ALGORITHM, {"typ": TYPE, "kid": _id_of(key)})


def public_keys(now: datetime) -> list[dict[str, Any]]:
    """Yesterday's may have signed a grant that is still good, and tomorrow's must be in every cache by midnight."""
    today = int(now.timestamp()) // _DAY
    return [
        {**OKPAlgorithm.to_jwk(key.public_key(), as_dict=True), "kid": _id_of(key), "alg": ALGORITHM, "use": "sig"}
        for key in map(_key, (today, today + 1, today - 1))
    ]


def check(grant: str) -> SignedGrantCheck:
    """Whether its attempt would get `go` again now. That covers a pause, an abort, a new policy and a voided vote."""
    try:
        key = jwt.PyJWKSet(public_keys(timezone.now()))[jwt.get_unverified_header(grant)["kid"]]
        granted = jwt.decode(grant, key, [ALGORITHM], {"verify_aud": False, "verify_iat": False})
    except jwt.ExpiredSignatureError:
        return SignedGrantCheck(False, "expired")
    except (jwt.PyJWTError, KeyError):
        return SignedGrantCheck(False, "invalid")

    def verdict(ctx: CommandContext) -> str:
        step = ctx.state.find(Step, granted["run"], granted["step"])
        if not (step and step.live_attempt and step.live_attempt.id == granted["attempt"]):
            return "over"
        again = asking.StepRequest(key=step.key, attempt=granted["attempt"], proposal=step.proposal)
        return asking.ask(ctx, ctx.state.run(step.run), again).kind

    kind = write(Caller(SYSTEM), verdict, run_id=granted["run"], dry_run=True)[1]
    return SignedGrantCheck(True) if kind == "go" else SignedGrantCheck(False, kind)


def _key(day: int) -> Ed25519PrivateKey:
    """With the secret key in it, `agentpause changesecretkey` replaces the keys of all days at once."""
    return Ed25519PrivateKey.from_private_bytes(keys.keyed_digest(f"signed grants {day} {settings.SECRET_KEY}"))


def _id_of(key: Ed25519PrivateKey) -> str:
    return hashlib.sha256(key.public_key().public_bytes_raw()).hexdigest()[:16]
