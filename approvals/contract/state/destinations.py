"""Where notifications go."""

from typing import Literal

from msgspec import Struct


class Destination(Struct, frozen=True, kw_only=True):
    """Where notifications go. A URL is a secret, so the journal holds only its `id` and a `label`."""

    id: str
    kind: Literal["email", "apprise", "webhook"]
    label: str
    revision: str = ""  # changes with a webhook's secret
    arguments: bool = False  # whether notifications include a step's arguments

    @classmethod
    def email(cls, address: str, arguments: bool = False) -> "Destination":
        return cls(id=f"email:{address}", kind="email", label=address, arguments=arguments)
