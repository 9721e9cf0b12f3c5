"""Acting as a person. The journal names one only if they gave their token, which allows what it allows over REST."""

import os
import sys
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from agentpause.management.base import OperatorCommand
from approvals.access import Caller
from approvals.commands import tokens
from approvals.domain.refusals import Forbidden, Invalid

_VARIABLE = "AGENTPAUSE_TOKEN"
_HOW = (
    "Make one under My tokens in the portal, or with `agentpause token create --person USERNAME`. "
    f"Put it in {_VARIABLE}, or in a file that --token-file names."
)
_MOST_BYTES = 4096


def add_token_file(parser: ArgumentParser, *, stopping: bool = False) -> None:
    otherwise = "act as the command line" if stopping else _VARIABLE
    parser.add_argument(
        "--token-file", metavar="FILE", help=f"holds your own token; - is standard input (default: {otherwise})"
    )


def person(options: dict[str, Any]) -> Caller:
    file = options["token_file"]
    token = (os.environ.get(_VARIABLE, "") if file is None else _read(file)).strip()
    if file is None and not token:
        raise Forbidden(f"Only a person may do this, so it takes your token. {_HOW}")
    source = _VARIABLE if file is None else "The --token-file"
    caller = tokens.from_header(f"Bearer {token}")
    if caller is None:
        raise Forbidden(f"{source} holds no valid token: it may have expired or been revoked. {_HOW}")
    if caller.kind != "person":
        raise Forbidden(f"{source} holds a token of the agent {caller.name}, and this takes a person's. {_HOW}")
    return caller


def stopper(command: OperatorCommand, options: dict[str, Any]) -> Caller:
    """The variable is not read. An agent's token or an expired one, left in a shell, must not hold up a stop."""
    return command.operator if options["token_file"] is None else person(options)


def _read(file: str) -> str:
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as opened:
            return opened.read(_MOST_BYTES).decode("utf-8-sig", errors="replace")
    except OSError as error:
        # Its name is not repeated, in case that is the token itself.
        raise Invalid("--token-file", f"Cannot read that file: {error.strerror}.") from None
