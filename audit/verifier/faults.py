import json


class Fault(Exception):
    """The evidence does not hold, or cannot be read. The message is for the auditor."""


class NotExtended(Fault):
    """The log holds together, but is not the one of which a checkpoint was kept."""


class BadEntry(Fault):
    def __init__(self, index: int, why: str) -> None:
        super().__init__(f"Entry {index} {why}")
        self.index = index
        self.why = why


def quoted(value: object) -> str:
    """A value from the evidence, which must not be able to drive a terminal."""
    text = json.dumps(value)
    return text if len(text) <= 100 else f"{text[:100]}..."
