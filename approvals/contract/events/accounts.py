"""Signing in, and what people sign in with."""

from typing import Literal

from approvals.contract.events.base import Event


class PersonSignedIn(Event, frozen=True):
    TYPE = "person.signed_in"
    method: Literal["password", "sso", "link"]
    second_factor: bool
    address: str
