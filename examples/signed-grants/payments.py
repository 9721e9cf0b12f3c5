"""A service of the team's own. It pays nothing without a signed grant, whoever calls it."""

from fastapi import FastAPI, Request
from pydantic import BaseModel

from agentpause_client.signed_grants import SignedGrant, Verifier

app = FastAPI()
grants = Verifier("payments", used="used-grants.sqlite3")


class Refund(BaseModel):
    order: str
    amount: int


@app.post("/refunds")
@grants.require("refund")
def refund(request: Request, asked: Refund) -> dict[str, object]:
    grant: SignedGrant = request.signed_grant  # type: ignore[attr-defined]
    return {"paid": asked.amount, "approved_by": grant.approved_by}
