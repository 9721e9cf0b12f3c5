"""What is done with the log itself."""

from typing import Literal

from approvals.contract.events.base import Event


class LogExported(Event, frozen=True):
    """`selection` says which part: a receipt's run, or a report's filters."""

    TYPE = "log.exported"
    form: Literal["export", "receipt", "report"]
    selection: dict[str, str]
