"""The `agentpause` command, which is also manage.py."""

import os
import sys
import tempfile
from contextlib import ExitStack

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import DatabaseError, OperationalError
from msgspec import DecodeError

from agentpause import database
from audit.verifier import command as verifier

USAGE = """\
usage: agentpause COMMAND [--help]

  demo                     try the portal, with sample people and agents
  serve                    run the portal: the web server and the background worker
  apply FILE               create or replace the people and agents in a config file
  config                   print the current configuration as such a file
  policy test FILE         replay a file's policies over past steps, and show what would change
  token                    create, list, rotate and revoke API tokens
  audit                    export and verify the log, and print its key, checkpoints and receipts
  backup FILE              write the portal's state to a file, while it runs too
  restore FILE             fill a new home or database from such a file; every agent starts paused
  invite USERNAME          print a link with which a person sets their first password
  changepassword USERNAME  set the password that a person signs in with
  changesecretkey          make this node's secret key the one that every node must have
  createsuperuser          create an administrator
  worker                   run the background worker alone

State lives in AGENTPAUSE_HOME. Django's commands work too: `agentpause help` lists them.
"""
# Django's commands that look at the schema, or need no database, must not change it as a side effect. Nor must a
# backup, which is what one takes before an upgrade.
_USES_DATA = {
    "apply",
    "audit",
    "changepassword",
    "clearsessions",
    "config",
    "createsuperuser",
    "dbshell",
    "demo",
    "dumpdata",
    "invite",
    "policy",
    "qcluster",
    "serve",
    "shell",
    "token",
    "worker",
}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if command in ("-h", "--help"):
        sys.stdout.write(USAGE)
        return
    if sys.argv[1:3] == ["audit", "verify"] and verifier.parser().parse_known_args(sys.argv[3:])[0].file is not None:
        sys.exit(verifier.main(sys.argv[3:]))  # before the settings, which would make a home
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentpause.settings")
    with ExitStack() as stack:
        if command == "demo":
            _use_home(stack.enter_context(tempfile.TemporaryDirectory(prefix="agentpause-demo-")))
        _set_up()
        try:
            if command in _USES_DATA and not {"-h", "--help"} & set(sys.argv):
                database.migrate_if_needed()
            execute_from_command_line(["agentpause", *sys.argv[1:]])
        except OperationalError as error:
            sys.exit(f"agentpause: the database is unavailable: {error}")
        except (DatabaseError, DecodeError) as error:
            if command not in ("audit", "backup", "restore"):  # which may meet damage. Elsewhere it may be a bug.
                raise
            sys.exit(f"agentpause: the database is damaged, and cannot be read: {error}")


def _set_up() -> None:
    try:
        django.setup()
    except (ImproperlyConfigured, OSError, ValueError) as error:
        sys.exit(f"agentpause: check the AGENTPAUSE_* variables: {error}")


def _use_home(home: str) -> None:
    """The demo must never reach a real portal's database, mail server, identity provider or signing key."""
    kept = ("AGENTPAUSE_ALLOWED_HOSTS", "AGENTPAUSE_TIME_ZONE", "AGENTPAUSE_TEST_")
    for name in [name for name in os.environ if name.startswith("AGENTPAUSE_") and not name.startswith(kept)]:
        del os.environ[name]
    os.environ["AGENTPAUSE_HOME"] = home
    os.environ["AGENTPAUSE_EMAIL_URL"] = f"filemail:///{home}/emails"
