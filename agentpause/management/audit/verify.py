from typing import Any

from django.core.management import CommandError

from agentpause.management.base import OperatorCommand
from approvals.actions import restores
from approvals.actions.auditing import verification
from audit import inspection, keys
from audit.verifier import kept, progress
from audit.verifier.command import HELP, add_arguments, verify_file
from audit.verifier.faults import Fault, NotExtended
from audit.verifier.history import extended

__all__ = ["HELP", "add_arguments", "run"]


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
    file, without_payloads = options["file"], options["without_payloads"]
    given = {name: options[name] for name in ("key", "checkpoint", "checkpoint_key")}
    if file is None and without_payloads:
        raise CommandError("--without-payloads is for a FILE. In the database, every payload is checked.")
    try:
        verdict = (
            _database(*given.values())
            if file is None
            else verify_file(file, without_payloads=without_payloads, **given)
        )
    except Fault as fault:
        raise CommandError(f"FAILED. {fault}") from None
    command.say(verdict)


def _database(given: str | None, checkpoint: str | None, checkpoint_key: str | None) -> str:
    key = inspection.trusted_key(None if given is None else kept.key(given))
    earlier = (
        [] if checkpoint is None else kept.checkpoints(checkpoint, kept.key(checkpoint_key) if checkpoint_key else key)
    )
    with progress.on_terminal() as show:
        try:
            counts = verification.check(key, earlier, show)
        except NotExtended as fault:
            if restores.note_lost_checkpoint():
                raise Fault(f"{fault} Every agent is now paused, as after a restore.") from None
            raise
    lines = [
        f"OK. The database holds the {counts.sealed} entries that {key.name} signed, and its rows agree with them."
    ]
    if counts.unsealed:
        lines.append(f"{counts.unsealed} more are not sealed yet. They chain to the others, but nothing signs them.")
    lines += counts.absences
    if given is None and keys.held() is None:
        lines.append("The key came from the database itself. --key gives one that you trust.")
    return "\n".join([*lines, extended(earlier)])
