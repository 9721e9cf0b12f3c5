"""The `agentpause` command, which is also manage.py."""

import io
import os
import signal
import sys
import tempfile
from contextlib import ExitStack
from difflib import get_close_matches
from importlib.metadata import version
from itertools import takewhile

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands
from django.db import DatabaseError, OperationalError, connection
from msgspec import DecodeError

from agentpause import database
from audit.verifier import command as verifier

USAGE = """\
usage: agentpause COMMAND [--help]

Run the portal
  demo             try it, with sample people and agents
  serve            run the web server and the background worker
  worker           run the background worker alone

Watch and control agents
  runs             list, show, tail, pause, resume, abort, and other controls
  approvals        list, show, tail, decide

Configure
  apply            create or replace the people and agents in a config file
  config           print the current configuration as such a file
  policy           test a file's policies, or import them
  token            create, list, rotate, revoke
  invite           print a link with which a person first signs in
  createsuperuser  create an administrator
  changepassword   set the password that a person signs in with
  changesecretkey  make this node's secret key the one that all must have

Keep the record
  audit            key, rotate-key, checkpoint, export, receipt, pack, verify,
                   report, erase, hold
  backup           write the portal's state to a file, while it runs too
  restore          fill a new home or database from such a file

To stop every agent: agentpause runs pause --all --reason TEXT
State lives in AGENTPAUSE_HOME, and in AGENTPAUSE_DATABASE_URL if that is set.
--version prints the version. `agentpause help --commands` adds Django's own.
"""
_HELP_FLAGS = {"-h", "--help"}
# Of Django's commands. Those that look at the schema, or need no database, must not change it as a side effect.
_USES_DATA = {"clearsessions", "dbshell", "dumpdata", "shell"}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # agents write what a locale may have no letters for
    try:
        _dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _dispatch(arguments: list[str]) -> None:
    match arguments:
        case [] | ["help"] | ["-h" | "--help", *_]:
            sys.stdout.write(USAGE)
        case ["version" | "--version"]:
            sys.stdout.write(f"agentpause {version('agentpause-server')}\n")
        case ["help", *named] if not named[0].startswith("-"):
            _manage([*named, "--help"])
        case ["audit", "verify", *rest] if verifier.parser().parse_known_args(rest)[0].file is not None:
            sys.exit(verifier.main(rest))  # before the settings, which would make a home
        case _:
            _manage(arguments)


def _manage(arguments: list[str]) -> None:
    command = arguments[0]
    wants_help = command == "help" or not _HELP_FLAGS.isdisjoint(takewhile("--".__ne__, arguments))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentpause.settings")
    with ExitStack() as stack:
        if command == "demo" or wants_help:  # help must make no home, and reach no database
            _use_home(stack.enter_context(tempfile.TemporaryDirectory(prefix="agentpause-demo-")))
        _set_up()
        _require_known(command)
        try:
            if command in _USES_DATA and not wants_help:
                database.migrate_if_needed()
            execute_from_command_line(["agentpause", *arguments])
        except OperationalError as error:
            where = "AGENTPAUSE_DATABASE_URL" if connection.vendor == "postgresql" else "AGENTPAUSE_HOME"
            sys.exit(f"agentpause: the database is unavailable: {error}\nCheck it and {where}, then try again.")
        except (DatabaseError, DecodeError) as error:
            if command not in ("audit", "backup", "restore"):  # which may meet damage. Elsewhere it may be a bug.
                raise
            sys.exit(f"agentpause: the database is damaged, and cannot be read: {error}")


def _set_up() -> None:
    try:
        django.setup()
    except (ImproperlyConfigured, OSError, ValueError) as error:
        sys.exit(f"agentpause: check the AGENTPAUSE_* variables: {error}")


def _require_known(command: str) -> None:
    known = get_commands()
    if command != "help" and command not in known:
        ours = [name for name, app in known.items() if app == "agentpause"]
        guess = "".join(f" Did you mean {name}?" for name in get_close_matches(command, ours, n=1, cutoff=0.7))
        sys.stderr.write(f"agentpause: there is no command {command!r}.{guess} `agentpause --help` lists them.\n")
        sys.exit(2)


def _use_home(home: str) -> None:
    """The demo must never reach a real portal's database, mail server, identity provider or signing key."""
    kept = ("AGENTPAUSE_ALLOWED_HOSTS", "AGENTPAUSE_TIME_ZONE", "AGENTPAUSE_TEST_")
    for name in [name for name in os.environ if name.startswith("AGENTPAUSE_") and not name.startswith(kept)]:
        del os.environ[name]
    os.environ["AGENTPAUSE_HOME"] = home
    os.environ["AGENTPAUSE_EMAIL_URL"] = f"filemail:///{home}/emails"
