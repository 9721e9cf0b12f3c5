"""Why a command was refused. A refused command changes nothing."""

from typing import Any


class Refusal(Exception):
    """`code` is stable and meant for programs; `detail` is a sentence for people."""

    def __init__(self, code: str, detail: str, **facts: Any) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.facts = facts


class NotFound(Refusal):
    """It does not exist, or the caller may not see it. The two are never told apart."""

    def __init__(self, what: str) -> None:
        super().__init__("not_found", f"No such {what}.")


class Forbidden(Refusal):
    def __init__(self, detail: str) -> None:
        super().__init__("forbidden", detail)


class Conflict(Refusal):
    """The command is well formed, but the state does not allow it."""


class OverQuota(Conflict):
    def __init__(self, quota: str, detail: str) -> None:
        super().__init__("over_quota", detail, quota=quota)


class Invalid(Refusal):
    def __init__(self, field: str, problem: str, code: str = "invalid") -> None:
        super().__init__(code, f"{field}: {problem}", errors=[{"field": field, "detail": problem}])
        self.field = field
        self.problem = problem


class RunEnded(Conflict):
    def __init__(self, ending: str | None) -> None:
        super().__init__("run_ended", f"The run has ended: it is {ending}.", run_status=ending)


class InFlight(Conflict):
    def __init__(self) -> None:
        super().__init__("in_flight", "A step or a prohibited interruption is still in flight.")
