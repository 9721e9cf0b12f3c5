"""Every command on a run. The API, the admin and the command line each offer all of them."""

from approvals.commands import control, dormancy, steps  # noqa: F401  (importing a module declares its commands)
from approvals.commands.base import RUN_COMMANDS

__all__ = ["RUN_COMMANDS"]
